#include "ops/readers/table/sources.h"

#include "dataset/block_source.h"
#include "ops/readers/listing_args.h"
#include "ops/readers/storage.h"
#include "ops/readers/table/block_readers.h"
#include "ops/readers/table/output.h"

namespace feedline::tables {
namespace {

// Unless `shuffle_window` is given, a window has rows of this many bytes in all.
constexpr int64_t kWindowBytes = 512 << 20;
constexpr int64_t kMostRowsInWindow = 1 << 20;

// A window with fewer blocks than this holds too little of a table that is sorted by class.
constexpr int64_t kLeastBlocksInWindow = 8;

// What both kinds of source are made of.
class OpenTable {
 public:
  OpenTable(const Args& args, const std::shared_ptr<const Store>& store, RowSet row_set)
      : rows(std::move(row_set)), warnings(rows.warnings()), decimal_(args.string("decimal")[0]) {
    for (size_t place = 0; place < columns().size(); ++place) {
      const OutputSetup setup = {args, store, rows, place, warnings};
      try {
        outputs_.push_back(make_output(setup));
      } catch (const Error& error) {
        throw error.within(label_of(place));
      }
      names_files_.push_back(setup.is_in("read_files"));
      if (class_names.empty()) class_names = outputs_.back()->class_names();
    }
  }

  std::string name_of(int64_t index) const {
    for (const auto& output : outputs_) {
      const std::string file = output->file_of(index);
      if (!file.empty()) return rows.name_of(index) + ": " + file;
    }
    return rows.name_of(index);
  }

  std::vector<double> numbers_in(std::string_view column) const {
    return numbers_of_column(rows, std::string(column), decimal_);
  }

  uint64_t hash_of_cells() const {
    Fingerprint hash;
    for (size_t place = 0; place < columns().size(); ++place) {
      add_to_fingerprint(rows, columns()[place], names_files_[place], hash);
    }
    return hash.value();
  }

  void make_outputs(RunContext& context, std::span<const int64_t> indices,
                    std::span<const Row> samples) const {
    context.for_each_sample([&](int64_t i) { samples[i].check(); });
    std::vector<bool> had_failed(samples.size());
    for (size_t place = 0; place < outputs_.size(); ++place) {
      for (int64_t i = 0; i < context.size(); ++i) had_failed[i] = context.failed(i);
      outputs_[place]->add_to(context, indices, samples);
      for (int64_t i = 0; i < context.size(); ++i) {
        if (had_failed[i] || !context.failed(i)) continue;
        context.fail_sample(i, context.failure(i).within(label_of(place)));
      }
    }
  }

  const std::vector<std::unique_ptr<Output>>& outputs() const { return outputs_; }

  const RowSet rows;
  std::vector<std::string> warnings;
  std::span<const std::string> class_names;

 private:
  const std::vector<std::string>& columns() const { return rows.request().columns; }
  std::string label_of(size_t place) const { return cat("column '", columns()[place], "'"); }

  char decimal_;
  std::vector<std::unique_ptr<Output>> outputs_;
  std::vector<bool> names_files_;
};

template <class Base>
class TableSource : public Base {
 public:
  template <class... BaseArgs>
  explicit TableSource(std::unique_ptr<OpenTable> table, BaseArgs&&... base_args)
      : Base(std::forward<BaseArgs>(base_args)...), table_(std::move(table)) {}

  std::string name_of(int64_t index) const override { return table_->name_of(index); }
  std::span<const std::string> class_names() const override { return table_->class_names; }
  std::span<const std::string> warnings() const override { return table_->warnings; }

  const Error* damage() const override {
    const std::optional<Error>& damage = table_->rows.damage();
    return damage ? &*damage : nullptr;
  }

  std::vector<double> numbers_in(std::string_view column) const override {
    return table_->numbers_in(column);
  }

 protected:
  std::unique_ptr<const OpenTable> table_;
};

class TableInMemory : public TableSource<Source> {
 public:
  using TableSource::TableSource;

  int64_t size() const override { return table_->rows.size(); }
  uint64_t fingerprint() const override { return table_->hash_of_cells(); }

  int64_t samples_ahead() const override {
    int64_t most = 0;
    for (const auto& output : table_->outputs()) most = std::max(most, output->samples_ahead());
    return most;
  }

  void expect(std::span<const int64_t> indices, bool starts_over) const override {
    for (const auto& output : table_->outputs()) output->expect(indices, starts_over);
  }

  void read(RunContext& context, std::span<const int64_t> indices) const override {
    std::vector<Row> rows;
    rows.reserve(indices.size());
    for (const int64_t index : indices) rows.push_back(table_->rows.row(index));
    table_->make_outputs(context, indices, rows);
  }
};

class TableInBlocks : public TableSource<BlockSource> {
 public:
  TableInBlocks(std::unique_ptr<OpenTable> table, Paths paths, Blocks blocks,
                std::shared_ptr<const Store> store, OpenBlock open, CopyRows copy = nullptr)
      : TableSource(std::move(table), std::move(blocks), std::move(store), std::move(open),
                    std::move(copy)),
        paths_(std::move(paths)) {}

  uint64_t fingerprint() const override {
    Fingerprint hash;
    paths_.add_to(hash);
    for (const int64_t start : blocks().starts) hash.add(start);
    return hash.value();
  }

 protected:
  std::string name_of_block(int64_t block) const override {
    const auto& [part, number] = table_->rows.pieces()[block];
    return cat("row group ", number, " of the table '", part->name, "'");
  }

  void make_outputs(RunContext& context, std::span<const int64_t> indices,
                    std::span<const BlockRow> block_rows) const override {
    std::vector<Row> rows(block_rows.size());
    context.for_each_sample([&](int64_t i) { rows[i] = row_in(block_rows[i]); });
    table_->make_outputs(context, indices, rows);
  }

  Paths paths_;
};

// Its blocks are whole files, of which `table_` has only the first.
class TableInCountedFiles : public TableInBlocks {
 public:
  using TableInBlocks::TableInBlocks;

  std::string name_of(int64_t index) const override {
    const int64_t file = blocks().block_of(index);
    return TablePart{paths_.as_given(file)}.name_of(index - blocks().starts[file]);
  }

  std::vector<double> numbers_in(std::string_view /*column*/) const override {
    fail(Status::kInvalidArgument, "with 'samples_per_shard' no column is known before it is read");
  }

 protected:
  std::string name_of_block(int64_t block) const override {
    return cat("the table '", paths_.as_given(block), "'");
  }
};

Blocks blocks_for(const Args& args, const RowSet& rows, std::span<const int64_t> counts,
                  std::vector<int64_t> entry_starts) {
  Blocks blocks(counts);
  blocks.window = std::clamp<int64_t>(kWindowBytes / rows.bytes_per_row(), 1, kMostRowsInWindow);
  blocks.set_starts = std::move(entry_starts);
  blocks.take_args(args);
  return blocks;
}

std::unique_ptr<Source> open_by_row_groups(const Args& args, std::shared_ptr<const Store> store,
                                           std::unique_ptr<OpenTable> table) {
  const RowSet& rows = table->rows;
  std::vector<int64_t> counts;
  for (const auto& [part, number] : rows.pieces())
    counts.push_back(part->file->pieces[number].rows);
  Blocks blocks = blocks_for(args, rows, counts, rows.entry_starts());
  const int64_t largest = std::ranges::max(counts);
  const bool shuffles = args.flag("random_shuffle") || args.flag("shuffle_after_epoch");
  if (shuffles && !args.has("shuffle_window") && blocks.window < rows.size() &&
      blocks.window < kLeastBlocksInWindow * largest) {
    table->warnings.push_back(
        cat("a row group has ", largest, " rows (", (largest * rows.bytes_per_row()) >> 20,
            " MiB) and is read whole, so rows are shuffled among only a few row groups at a time; "
            "write the table with smaller ones, or give 'shuffle_window', which is ",
            blocks.window));
  }
  return std::make_unique<TableInBlocks>(std::move(table), rows.paths(), std::move(blocks),
                                         std::move(store), row_group_opener(rows),
                                         row_group_copier(rows));
}

std::unique_ptr<Source> open_by_counts(const Args& args, std::shared_ptr<const Store> store,
                                       Expanded files) {
  std::vector<int64_t> counts = args.integers("samples_per_shard");
  if (counts.size() == 1) counts.assign(files.paths.size(), args.integer("samples_per_shard"));
  require(std::ssize(counts) == files.paths.size(), "argument 'samples_per_shard' has ",
          counts.size(), " values, expected 1, or one for each of the ", files.paths.size(),
          " files");
  Expanded first = {{files.paths.root, {}, files.paths.working_directory}, {0, 1}};
  first.paths.names.push_back(files.paths.names[0]);
  auto table = std::make_unique<OpenTable>(
      args, store, RowSet(store, request_from(args), std::move(first), /*stays_in_files=*/true));
  Blocks blocks = blocks_for(args, table->rows, counts, files.starts);
  if (blocks.size() == 0)
    fail(Status::kNotFound, "argument 'samples_per_shard' adds up to no rows");
  blocks.interleave = kLeastBlocksInWindow;
  OpenBlock open = file_opener(files.paths, std::move(counts), table->rows.request());
  return std::make_unique<TableInCountedFiles>(std::move(table), std::move(files.paths),
                                               std::move(blocks), std::move(store),
                                               std::move(open));
}

RowSet handed_rows(const Args& args) {
  std::shared_ptr<const HandedTable> table = find_handed_table(args);
  require(table != nullptr,
          "argument 'table' is no table that this process holds. A stored graph "
          "leaves its table out: give that again, as the pipeline's option 'NODE.table' for the "
          "node named NODE. For a file, use 'paths'");
  return {request_from(args), std::move(table)};
}

}  // namespace

std::unique_ptr<Source> open_table_source(const Args& args) {
  const std::shared_ptr<const Store> store(new Store(open_store(args)));
  if (args.has("file_root")) require_folder(*store, args.string("file_root"));
  if (args.has("table")) {
    return std::make_unique<TableInMemory>(
        std::make_unique<OpenTable>(args, store, handed_rows(args)));
  }
  const NameFilter in_folders = {{"*.parquet", "*.pq", "*.arrow", "*.feather", "*.csv", "*.csv.*",
                                  "*.tsv", "*.tsv.*", "*.jsonl", "*.jsonl.*", "*.ndjson"}};
  Expanded files = find_files(*store, args.strings("paths"), in_folders);
  if (args.has("samples_per_shard")) return open_by_counts(args, store, std::move(files));
  const bool stays_in_files = args.flag("stream") || args.has("proportions");
  auto table = std::make_unique<OpenTable>(
      args, store, RowSet(store, request_from(args), std::move(files), stays_in_files));
  if (!table->rows.is_in_memory()) return open_by_row_groups(args, store, std::move(table));
  return std::make_unique<TableInMemory>(std::move(table));
}

}  // namespace feedline::tables
