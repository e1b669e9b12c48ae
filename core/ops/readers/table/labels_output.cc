// A column of class names, as their numbers or as a vector with a 1 for each.
#include <charconv>
#include <cstring>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/printable.h"
#include "base/text.h"
#include "ops/readers/table/output.h"
#include "table/cell_text.h"
#include "table/column_names.h"

namespace feedline::tables {
namespace {

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

class LabelsOutput : public Output {
 public:
  explicit LabelsOutput(const OutputSetup& setup)
      : place_(setup.place), is_multi_label_(setup.is_in("multi_label")) {
    if (is_multi_label_) separator_ = setup.args.string("label_separator");
    if (setup.args.has("fill_value")) fill_value_ = setup.args.floats("fill_value")[0];
    const CellType type = type_of_column(setup, false);
    if (type.depth > 1) {
      fail(Status::kWrongType, "it holds ", describe(type), ", expected names or lists of names");
    }
    type_ = is_multi_label_ ? SampleType{setup.args.dtype_or(DType::kFloat32), 1}
                            : SampleType{DType::kInt32, type.depth};

    if (setup.args.has("class_names")) {
      names_ = setup.args.strings("class_names");
    } else if (names_ = stored_class_names(setup); !names_.empty()) {
      for (int32_t i = 0; i < std::ssize(names_); ++i) numbers_.emplace(std::to_string(i), i);
      return;
    } else {
      collect_names(setup);
      warn_of_near_twins(setup);
    }
    for (int32_t i = 0; i < std::ssize(names_); ++i) {
      require(numbers_.emplace(trimmed(names_[i]), i).second, "argument 'class_names' has '",
              names_[i], "' twice");
    }
  }

  std::span<const std::string> class_names() const override { return names_; }

  void add_to(RunContext& context, std::span<const int64_t> /*indices*/,
              std::span<const Row> rows) const override {
    std::vector<Cell> cells(rows.size());
    const Batch& output = context.add_output(type_, [&](int64_t i) {
      Cell& cell = cells[i];
      rows[i].piece->column(place_).find_cell(rows[i].number, cell);
      if (cell.is_null && !fill_value_) fail_for_null();
      if (is_multi_label_) return Shape{std::ssize(names_)};
      if (cell.shape.rank() == type_.rank) return cell.shape;
      if (!cell.is_null) fail(Status::kBadData, "its type is not that of the table's first file");
      cell.runs.clear();
      return Shape::zeros(type_.rank);
    });
    context.for_each_sample([&](int64_t i) {
      const Column& column = rows[i].piece->column(place_);
      if (is_multi_label_) return write_vector(column, cells[i], output.data(i));
      int32_t* to = output.data<int32_t>(i);
      for_each_name(column, cells[i], [&](std::string_view name) {
        if (name.empty())
          store_fill_value(fill_value_, DType::kInt32, reinterpret_cast<std::byte*>(to));
        if (!name.empty()) *to = number_of(name);
        ++to;
      });
    });
  }

 private:
  // A name is empty for a null. Only text that is not in a list is split.
  template <class Visit>
  void for_each_name(const Column& column, const Cell& cell, const Visit& visit) const {
    const bool splits = is_multi_label_ && column.type().depth == 0;
    std::string scratch;
    for (const Cell::Run& run : cell.runs) {
      for (int64_t k = 0; k < run.count; ++k) {
        std::string_view text =
            run.first == Cell::kNulls ? "" : text_of(column, run.first + k, scratch);
        for (size_t end = 0; splits && (end = text.find(separator_)) != text.npos;) {
          visit(trimmed(text.substr(0, end)));
          text.remove_prefix(end + separator_.size());
        }
        visit(trimmed(text));
      }
    }
  }

  void collect_names(const OutputSetup& setup) {
    bool has_typed_text = false;
    Cell cell;
    setup.rows.scan(setup.name(), [&](int64_t, const Row& row, const Column& column) {
      const bool splits = is_multi_label_ && column.type().depth == 0;
      has_typed_text |=
          column.type().kind > ValueKind::kNumber && !splits && !row.piece->part().file->is_untyped;
      column.find_cell(row.number, cell);
      for_each_name(column, cell, [&](std::string_view name) {
        if (!name.empty() && !numbers_.contains(name)) numbers_.emplace(name, 0);
      });
    });
    TypeTally tally;
    for (const auto& [name, number] : numbers_) {
      names_.push_back(name);
      const Reading reading = read_cell(name, '.');
      tally.add(reading.spelling == Spelling::kNull ? Reading() : reading);
    }
    numbers_.clear();
    std::ranges::sort(names_);
    if (has_typed_text || !tally.has_only_integers()) return;
    std::ranges::stable_sort(names_, {}, [](auto& name) { return read_cell(name, '.').number; });
  }

  void warn_of_near_twins(const OutputSetup& setup) const {
    std::unordered_map<std::string, std::string_view> by_loose_name;
    for (const std::string& name : names_) {
      const std::string loose = loose_name(name.substr(0, name.find_last_not_of(".,;") + 1));
      const auto [earlier, is_new] = by_loose_name.emplace(loose, name);
      if (is_new) continue;
      return setup.warnings.push_back(
          cat("column '", setup.name(), "' has both '", printable(earlier->second), "' and '",
              printable(name),
              "', which are taken for two classes; to confirm that, give 'class_names'"));
    }
  }

  int32_t number_of(std::string_view name) const {
    const auto found = numbers_.find(name);
    if (found != numbers_.end()) return found->second;
    fail(Status::kBadData, "'", printable(name.substr(0, 100)), "' is not among the ",
         names_.size(), " class names", suggestion(name, names_));
  }

  void write_vector(const Column& column, const Cell& cell, std::byte* to) const {
    const size_t width = size_of(type_.dtype);
    if (cell.is_null) {
      for (size_t k = 0; k < names_.size(); ++k) {
        store_fill_value(fill_value_, type_.dtype, to + k * width);
      }
      return;
    }
    std::fill_n(to, names_.size() * width, std::byte{0});
    for_each_name(column, cell, [&](std::string_view name) {
      if (!name.empty()) store_number(1, type_.dtype, to + number_of(name) * width);
    });
  }

  size_t place_;
  bool is_multi_label_;
  std::string separator_;
  std::optional<double> fill_value_;
  SampleType type_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, int32_t, TextHash, std::equal_to<>> numbers_;
};

}  // namespace

// `datasets` describes its columns in JSON, where a ClassLabel may stand within a list's "feature".
std::vector<std::string> stored_class_names(const OutputSetup& setup) {
  const Piece& first = *setup.rows.typed_pieces()[0];
  const ArrowBatch* batch = first.part().file->columns_in_file.get();
  if (batch == nullptr) batch = first.batch();
  if (batch == nullptr || first.column(setup.place).type().kind != ValueKind::kNumber) return {};
  const auto all =
      nlohmann::json::parse(metadata_of(*batch->schema, "huggingface"), nullptr, false);
  const nlohmann::json* at = &all;
  const auto enter = [&](const std::string& key) {
    if (!at->is_object()) return false;
    for (auto member = at->begin(); member != at->end(); ++member) {
      if (member.key() == key) return (at = &*member) != nullptr;
    }
    return false;
  };
  const auto enter_lists = [&] {
    while (enter("feature")) continue;
  };
  if (!enter("info") || !enter("features")) return {};
  for (std::string path = setup.name(); !enter(path); enter_lists()) {
    const size_t dot = path.find('.');
    if (dot == std::string::npos || !enter(path.substr(0, dot))) return {};
    path.erase(0, dot + 1);
  }
  enter_lists();
  if (!enter("names") || !at->is_array()) return {};
  if (!std::all_of(at->begin(), at->end(), [](auto& name) { return name.is_string(); })) return {};
  return at->get<std::vector<std::string>>();
}

std::unique_ptr<Output> make_labels_output(const OutputSetup& setup) {
  return std::make_unique<LabelsOutput>(setup);
}

}  // namespace feedline::tables
