// What the targets for tables share: opening a file, and reading all that a reader can reach.
#pragma once

#include <optional>
#include <vector>

#include "io/memory_file.h"
#include "table/column.h"
#include "table/table_file.h"
#include "target.h"

extern "C" const feedline::TableHooks fdl_table_hooks;

namespace feedline {

// A row's shape and values as text, such as "[2] 1 null".
inline std::string spelled_cell(const tables::Column& column, int64_t row) {
  constexpr int64_t kMostValues = 100;
  tables::Cell cell;
  if (!accepts({Status::kBadData}, [&] { column.find_cell(row, cell); })) return "bad";
  if (cell.is_null) return "null";
  std::string text = cell.shape.rank() > 0 ? cat(cell.shape) : "";
  for (const auto [first, count] : cell.runs) {
    expect(count >= 0, "no list has a negative length");
    for (int64_t k = std::max<int64_t>(count - kMostValues, 0); k < count; ++k) {
      if (first == tables::Cell::kNulls || column.is_null(first + k)) {
        text += " null";
      } else if (column.type().kind == tables::ValueKind::kNumber) {
        text += " " + std::to_string(column.number(first + k));
      } else {
        text.append(" '").append(column.text(first + k)).append("'");
      }
    }
  }
  return text;
}

// Empty if the column is missing, or is refused for its type or its name.
inline std::vector<std::string> spelled_column(const ArrowBatch& batch, std::string_view name) {
  tables::Column column;
  accepts({Status::kInvalidArgument, Status::kWrongType},
          [&] { column = tables::Column::find(batch, name); });
  std::vector<std::string> cells;
  for (int64_t row = 0; column.exists() && row < batch.array->length; ++row) {
    cells.push_back(spelled_cell(column, row));
    if (column.paths() != nullptr) cells.back() += spelled_cell(*column.paths(), row);
  }
  return cells;
}

// Null if the file is refused.
inline std::unique_ptr<TableFile> open_table(const File& file, std::string_view name,
                                             const TableRequest& request) {
  std::unique_ptr<TableFile> table;
  accepts({Status::kBadData}, [&] { table = fdl_table_hooks.open(file, name, request); });
  return table;
}

}  // namespace feedline
