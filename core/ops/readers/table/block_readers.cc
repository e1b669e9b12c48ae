#include "ops/readers/table/block_readers.h"

#include "table/row_copies.h"

namespace feedline::tables {
namespace {

struct TableRows : Rows {
  Pieces pieces;      // Neighbours in one file.
  int64_t first = 0;  // The row of that file that is number 0 here.
};

// Reads the rows of one file from `start` on, a piece at a time.
class PartReader : public BlockReader {
 public:
  PartReader(const FileSystem& files, std::shared_ptr<const TablePart> part, int64_t start,
             std::vector<std::string> columns)
      : files_(files), part_(std::move(part)), start_(start), columns_(std::move(columns)) {}

  std::shared_ptr<const Rows> read(int64_t first, int64_t count) override {
    const auto rows = std::make_shared<TableRows>();
    rows->first = start_ + first;
    rows->warnings = std::move(warnings);
    const int64_t end = std::min(rows->first + count, part_->size());
    for (int64_t row = rows->first; row < end; row = rows->pieces.back()->end_row()) {
      const bool goes_on = unfinished_ && row < unfinished_->end_row();
      rows->pieces.push_back(goes_on ? unfinished_ : piece_at(row, *rows));
    }
    const bool has_rest = !rows->pieces.empty() && end < rows->pieces.back()->end_row();
    unfinished_ = has_rest ? rows->pieces.back() : nullptr;
    if (end < rows->first + count) {
      rows->sound = std::max<int64_t>(end - rows->first, 0);
      rows->damage.emplace(Status::kBadData, cat("it has only ", part_->size(),
                                                 " rows, fewer than 'samples_per_shard' says"));
    }
    return rows;
  }

  std::vector<std::pair<std::string, std::string>> warnings;  // For the first rows.

 private:
  // A damaged piece costs only its own rows.
  std::shared_ptr<const Piece> piece_at(int64_t row, Rows& rows) const {
    const int64_t number = std::ranges::upper_bound(part_->starts, row) - part_->starts.begin() - 1;
    try {
      return read_piece(files_, part_, number, columns_);
    } catch (const Error& error) {
      if (error.fault() != Fault::kBadSample) throw error.within(cat("'", part_->name, "'"));
      rows.warnings.emplace_back("have rows that cannot be read",
                                 cat("has bad samples in rows ", part_->starts[number], " to ",
                                     part_->starts[number + 1] - 1, ": ", error.what()));
      return std::make_shared<Piece>(part_, number, columns_.size(), error);
    }
  }

  const FileSystem& files_;
  std::shared_ptr<const TablePart> part_;
  int64_t start_;
  std::vector<std::string> columns_;
  std::shared_ptr<const Piece> unfinished_;
};

}  // namespace

OpenBlock row_group_opener(const RowSet& rows) {
  const auto places = std::make_shared<std::vector<RowSet::PiecePlace>>(rows.pieces());
  return [places, columns = rows.request().columns](const FileSystem& files, int64_t block) {
    const auto& [part, number] = (*places)[block];
    return std::make_unique<PartReader>(files, part, part->starts[number], columns);
  };
}

CopyRows row_group_copier(const RowSet& rows) {
  const auto places = std::make_shared<std::vector<RowSet::PiecePlace>>(rows.pieces());
  return [places, columns = rows.request().columns](
             int64_t block, const Rows& all,
             std::span<const int64_t> wanted) -> std::shared_ptr<const Rows> {
    const auto& [part, number] = (*places)[block];
    const Piece& piece = *static_cast<const TableRows&>(all).pieces[0];
    if (piece.batch() == nullptr || !part->file->columns_in_file) return nullptr;  // Text stays.
    const auto& hooks = module_hooks<RowCopyHooks>("reading a table's files");
    const auto copy = std::make_shared<TableRows>();
    copy->first = piece.first_row();  // The copies stand in the place of the group's first rows.
    copy->pieces = {
        std::make_shared<Piece>(part, number, hooks.copy(*piece.batch(), wanted), columns)};
    return copy;
  };
}

OpenBlock file_opener(Paths paths, std::vector<int64_t> counts, TableRequest request) {
  const auto set =
      std::make_shared<std::pair<Paths, std::vector<int64_t>>>(std::move(paths), std::move(counts));
  return [set, request = std::move(request)](const FileSystem& files, int64_t block) {
    const auto& [all_paths, all_counts] = *set;
    const auto part =
        std::make_shared<TablePart>(all_paths.as_given(block), all_paths.absolute(block));
    open_part(files, request, *part);
    auto reader = std::make_unique<PartReader>(files, part, 0, request.columns);
    for (const std::string& text : part->file->warnings) {
      reader->warnings.emplace_back("need a look", "needs a look: " + text);
    }
    if (part->size() > all_counts[block]) {
      reader->warnings.emplace_back(
          "have more rows than 'samples_per_shard' says",
          cat("has ", part->size(), " rows, of which only the ", all_counts[block],
              " that 'samples_per_shard' says are read"));
    }
    return reader;
  };
}

Row row_in(const BlockRow& row) {
  const auto& rows = static_cast<const TableRows&>(*row.rows);
  const int64_t in_file = rows.first + row.row;
  const Piece& piece = **std::ranges::upper_bound(rows.pieces, in_file, {}, &Piece::end_row);
  return {&piece, in_file - piece.first_row()};
}

}  // namespace feedline::tables
