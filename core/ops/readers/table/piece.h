// A table's files, and their pieces with the reader's columns found in them.
#pragma once

#include <optional>

#include "base/error.h"
#include "table/column.h"
#include "table/table_file.h"

namespace feedline::tables {

// One file of a table, or all of a table that was handed over.
struct TablePart {
  std::string name;  // For messages. Empty if it was handed over.
  std::string path;
  FileVersion version = {};
  std::shared_ptr<const TableFile> file = nullptr;
  std::vector<int64_t> starts = {0};  // Each piece's first row, and then the number of rows.

  // Makes `starts` too.
  void set_file(std::shared_ptr<const TableFile> opened);
  int64_t size() const { return starts.back(); }
  std::string name_of(int64_t row) const;
};

// It blocks, so a Store calls it. A file that lacks a column counts as damaged, as others may not.
void open_part(const FileSystem& files, const TableRequest& request, TablePart& part);

// It never changes, so any number of threads may use it.
class Piece {
 public:
  // `batch` may be null, which gives only nulls.
  Piece(std::shared_ptr<const TablePart> part, int64_t number,
        std::shared_ptr<const ArrowBatch> batch, std::span<const std::string> columns);

  // One whose rows are all bad samples.
  Piece(std::shared_ptr<const TablePart> part, int64_t number, size_t columns, const Error& damage);

  const TablePart& part() const { return *part_; }
  int64_t first_row() const { return part_->starts[number_]; }
  int64_t end_row() const { return part_->starts[number_ + 1]; }
  const std::optional<Error>& damage() const { return damage_; }
  const ArrowBatch* batch() const { return batch_.get(); }

  // In the order in which they were asked for.
  const Column& column(size_t place) const { return columns_[place]; }

 private:
  std::shared_ptr<const TablePart> part_;
  int64_t number_;
  std::shared_ptr<const ArrowBatch> batch_;
  std::vector<Column> columns_;
  std::optional<Error> damage_;
};

using Pieces = std::vector<std::shared_ptr<const Piece>>;

// Reads it, unless it is in memory. It blocks, so a Store calls it.
std::shared_ptr<const Piece> read_piece(const FileSystem& files,
                                        const std::shared_ptr<const TablePart>& part,
                                        int64_t number, std::span<const std::string> columns);

struct Row {
  const Piece* piece = nullptr;
  int64_t number = 0;  // Within the piece.

  std::string name() const { return piece->part().name_of(piece->first_row() + number); }

  // Fails as a bad sample if the row or its piece is damaged.
  void check() const;
};

// The words for a column that a part does not have.
std::string no_such_column(const TablePart& part, const std::string& column);

}  // namespace feedline::tables
