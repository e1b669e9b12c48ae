// A column of text or bytes, or of the files that its cells name.
#include <algorithm>

#include "base/copy_past_cache.h"
#include "base/urls.h"
#include "ops/readers/table/output.h"
#include "ops/readers/whole_files.h"
#include "table/column_names.h"

namespace feedline::tables {
namespace {

constexpr int64_t kNoFile = -1;

class BytesOutput : public Output {
 public:
  explicit BytesOutput(const OutputSetup& setup)
      : store_(setup.store),
        place_(setup.place),
        names_files_(setup.is_in("read_files")),
        fills_(setup.args.has("fill_value")),
        has_root_(setup.args.has("file_root")) {
    if (names_files_ && setup.args.has("file_suffix")) suffix_ = setup.args.string("file_suffix");
    if (has_root_) no_paths_.root = setup.args.string("file_root");
    if (setup.rows.is_in_memory()) list_files(setup);
  }

  std::string file_of(int64_t index) const override {
    return paths_ && !paths_->names[index].empty() ? paths_->as_given(index) : "";
  }

  int64_t samples_ahead() const override {
    return whole_files_ ? whole_files_->samples_ahead(*store_) : 0;
  }

  void expect(std::span<const int64_t> indices, bool starts_over) const override {
    if (samples_ahead() == 0) return;
    std::vector<int64_t> files(indices.begin(), indices.end());
    std::erase_if(files, [&](int64_t index) { return paths_->names[index].empty(); });
    whole_files_->expect(*store_, files, starts_over);
  }

  void add_to(RunContext& context, std::span<const int64_t> indices,
              std::span<const Row> rows) const override {
    std::vector<std::string_view> contents(rows.size());
    std::vector<std::string> scratch(rows.size());
    std::vector<int64_t> files(rows.size(), kNoFile);
    const auto own_paths = std::make_shared<Paths>(no_paths_);
    context.for_each_sample([&](int64_t i) {
      const Column& column = rows[i].piece->column(place_);
      if (paths_) {
        if (!paths_->names[indices[i]].empty()) files[i] = indices[i];
      } else if (const std::string path = path_in_row(rows[i]); !path.empty()) {
        files[i] = own_paths->size();
        own_paths->names.push_back(beside_table(rows[i], path));
      }
      if (files[i] != kNoFile) return;
      const bool is_name = names_files_ && column.paths() == nullptr;
      const int64_t value = is_name ? Cell::kNulls : value_in(rows[i], column);
      if (value == Cell::kNulls && !fills_) fail_for_null();
      contents[i] = text_of(column, value, scratch[i]);
    });

    Batch from_files;
    if (std::ranges::count(files, kNoFile) < std::ssize(files)) {
      if (paths_) {
        read_files(*whole_files_, *paths_, context, files);
      } else {
        read_files(WholeFiles(own_paths), *own_paths, context, files);
      }
      if (std::ranges::all_of(contents, &std::string_view::empty)) return;
      from_files = std::move(context.outputs().back());
      context.outputs().pop_back();
      context.for_each_sample([&](int64_t i) {
        if (files[i] != kNoFile)
          contents[i] = {from_files.data<char>(i), size_t(from_files.bytes(i))};
      });
    }
    const Batch& output = context.add_output(
        {DType::kUint8, 1}, [&](int64_t i) { return Shape{std::ssize(contents[i])}; });
    context.for_each_sample_in_parallel(
        [&](int64_t i) { copy_past_cache(contents[i], output.data(i)); },
        [&](int64_t i) { return output.bytes(i); });
  }

 private:
  // Empty if the row's content is not in a file.
  std::string path_in_row(const Row& row) const {
    const Column* column = &row.piece->column(place_);
    if (column->paths() != nullptr) {
      if (value_in(row, *column) != Cell::kNulls) return "";
      column = column->paths();
    } else if (!names_files_) {
      return "";
    }
    std::string scratch;
    std::string path(trimmed(text_of(*column, value_in(row, *column), scratch)));
    if (!row.piece->part().name.empty() && !is_url(path)) std::ranges::replace(path, '\\', '/');
    return path.empty() ? path : path + suffix_;
  }

  std::string beside_table(const Row& row, const std::string& path) const {
    const std::string& table = row.piece->part().path;
    return has_root_ || table.empty() ? path : path_in(folder_of(table), path);
  }

  // With one list for good, WholeFiles remembers the sizes, and can read ahead.
  void list_files(const OutputSetup& setup) {
    const Pieces& pieces = setup.rows.typed_pieces();
    const auto has_paths = [&](const auto& piece) {
      return piece->column(place_).paths() != nullptr;
    };
    if (!names_files_ && std::ranges::none_of(pieces, has_paths)) return;
    const auto folder = [](const auto& piece) { return folder_of(piece->part().path); };
    const bool is_one_folder = std::ranges::all_of(
        pieces, [&](const auto& piece) { return folder(piece) == folder(pieces[0]); });
    const auto paths = std::make_shared<Paths>(no_paths_);
    if (!has_root_ && is_one_folder && !pieces[0]->part().path.empty()) {
      paths->root = folder(pieces[0]);
    }
    bool has_any = false;
    setup.rows.scan(setup.name(), [&](int64_t, const Row& row, const Column&) {
      const std::string path = path_in_row(row);
      has_any |= !path.empty();
      paths->names.push_back(is_one_folder || path.empty() ? path : beside_table(row, path));
    });
    if (!has_any) return;
    paths_ = paths;
    whole_files_.emplace(paths_);
  }

  // An origin names only the first column's file, and only if the table is in memory.
  void read_files(const WholeFiles& reader, const Paths& paths, RunContext& context,
                  std::span<const int64_t> files) const {
    reader.add_output(*store_, context, files);
    for (int64_t i = 0; i < context.size(); ++i) {
      if (files[i] == kNoFile || !context.failed(i)) continue;
      context.fail_sample(i, context.failure(i).within(cat("'", paths.as_given(files[i]), "'")));
    }
  }

  std::shared_ptr<const Store> store_;
  size_t place_;
  bool names_files_;
  bool fills_;
  bool has_root_;
  std::string suffix_;
  Paths no_paths_;                      // Only the root and the working directory.
  std::shared_ptr<const Paths> paths_;  // Of all rows, if the table is in memory and names any.
  std::optional<WholeFiles> whole_files_;
};

}  // namespace

std::unique_ptr<Output> make_bytes_output(const OutputSetup& setup) {
  return std::make_unique<BytesOutput>(setup);
}

}  // namespace feedline::tables
