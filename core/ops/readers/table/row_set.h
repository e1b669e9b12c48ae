// The rows of all of a table's files, or of a table that was handed over.
#pragma once

#include <functional>

#include "io/patterns.h"
#include "io/store.h"
#include "op/args.h"
#include "ops/readers/table/piece.h"
#include "table/handed_table.h"

namespace feedline::tables {

TableRequest request_from(const Args& args);

// It never changes, so any number of threads may use it.
class RowSet {
 public:
  struct PiecePlace {
    std::shared_ptr<const TablePart> part;
    int64_t number;
  };
  using Visit = std::function<void(int64_t index, const Row& row, const Column& column)>;

  // Opens the files, and reads the columns too unless they are large or `stays_in_files` is set.
  RowSet(std::shared_ptr<const Store> store, TableRequest request, Expanded files,
         bool stays_in_files);
  RowSet(TableRequest request, std::shared_ptr<const HandedTable> table);

  int64_t size() const;
  const TableRequest& request() const { return request_; }
  const std::vector<PiecePlace>& pieces() const { return pieces_; }
  const Paths& paths() const { return files_.paths; }
  std::string name_of(int64_t index) const;

  // The first piece of each entry of `paths`, and then the number of pieces.
  const std::vector<int64_t>& entry_starts() const { return entry_starts_; }
  int64_t bytes_per_row() const;

  // Pieces that tell the columns' types and names, though maybe no values.
  const Pieces& typed_pieces() const { return typed_; }

  bool is_in_memory() const { return is_in_memory_; }
  Row row(int64_t index) const { return row_among(typed_, index); }  // If it is in memory.

  // Goes through one column in the order of the samples, and reads it if need be. Any column of the
  // table will do. The cells of damaged rows are null.
  void scan(const std::string& column, const Visit& visit) const;

  const std::vector<std::string>& warnings() const { return warnings_; }
  const std::optional<Error>& damage() const { return damage_; }  // Why files were left out.

 private:
  void open_files();
  void add(const std::shared_ptr<const TablePart>& part);
  void require_column(const Pieces& pieces, size_t place, const std::string& name) const;
  Pieces read_all(const std::vector<std::string>& columns) const;
  std::pair<int64_t, int64_t> place_of(int64_t index) const;
  Row row_among(const Pieces& pieces, int64_t index) const;

  std::shared_ptr<const Store> store_;
  TableRequest request_;
  Expanded files_;
  std::shared_ptr<const HandedTable> handed_;
  const Value::Ints* chosen_ = nullptr;  // The rows of a handed table that count, if not all do.
  std::vector<PiecePlace> pieces_;
  std::vector<int64_t> starts_ = {0};  // Each piece's first row, and then the number of rows.
  std::vector<int64_t> entry_starts_;
  double bytes_ = 0;       // Of the pieces that were not read when their files were opened.
  double text_bytes_ = 0;  // Of the files of the others.
  bool is_in_memory_ = true;
  Pieces typed_;
  std::vector<std::string> warnings_;
  std::optional<Error> damage_;
};

}  // namespace feedline::tables
