// One file of a table, as the arrow module opens it.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/module.h"
#include "io/file_system.h"
#include "table/arrow_batch.h"

namespace feedline {

struct TableRequest {
  std::vector<std::string> columns;  // Others may be left out.

  // The rest is for CSV.
  std::string delimiter;                  // Empty if the header is to tell.
  std::string quote;                      // Empty if there is none.
  std::vector<std::string> column_names;  // Empty if the file has a header.
};

// Rows that are read together: a row group of Parquet, or a record batch.
struct TablePiece {
  int64_t rows = 0;
  int64_t bytes =
      0;  // About what its wanted columns take in memory, if they are still in the file.
  // Null if it is still in the file, or if all its rows are damaged.
  std::shared_ptr<const ArrowBatch> batch = nullptr;
};

// Text files are read whole when they are opened, and of the others only the metadata. It keeps no
// file open and never changes, so any number of threads may use it. Errors leave naming the file to
// the caller.
struct TableFile {
  TableFile() = default;
  virtual ~TableFile() = default;
  TableFile(const TableFile&) = delete;
  TableFile& operator=(const TableFile&) = delete;

  // For a piece that is still in the file. The batch has at least those of `columns` that exist.
  virtual std::shared_ptr<const ArrowBatch> read(const File& /*file*/, int64_t /*piece*/,
                                                 std::span<const std::string> /*columns*/) const {
    return nullptr;
  }

  std::vector<TablePiece> pieces;
  // No rows, with the wanted columns' types. Null if and only if the pieces have been read.
  std::shared_ptr<const ArrowBatch> columns_in_file;
  std::vector<std::string> column_names;  // All of them, for messages.
  bool is_untyped = false;                // Numbers are still text, as in CSV.
  bool may_lack_columns = false;  // A piece that lacks a column has nulls in it, as in JSON.
  std::map<int64_t, std::string> damaged_rows;  // What is wrong with each. Their cells are null.
  std::vector<std::string> warnings;
};

struct TableHooks {
  static constexpr HooksName kName = {"arrow", "fdl_table_hooks"};

  // The content tells the format. `name` is the file's own, for where it does not.
  std::unique_ptr<TableFile> (*open)(const File& file, std::string_view name,
                                     const TableRequest& request);
};

}  // namespace feedline
