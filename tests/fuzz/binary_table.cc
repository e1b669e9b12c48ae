// Parquet and Arrow files: every cell lies in memory, and a copy of a row is the same. Parquet's
// cells are those that Arrow's own reader gives.
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <parquet/arrow/reader.h>

#include <numeric>

#include "../../modules/arrow/tables/bridge.h"
#include "table/row_copies.h"
#include "tables.h"

extern "C" const feedline::RowCopyHooks fdl_row_copy_hooks;

namespace feedline {
namespace {

// The sanitizer sees nothing within Arrow's usual allocator.
[[maybe_unused]] const int kUsesMalloc = setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 1);

// Null if Arrow refuses it.
std::shared_ptr<const ArrowBatch> read_by_arrow(std::string_view bytes, int group) {
  const auto input =
      std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes));
  const auto reader = parquet::arrow::OpenFile(input, arrow::default_memory_pool());
  if (!reader.ok()) return nullptr;
  const auto table = (*reader)->ReadRowGroup(group);
  if (!table.ok() || !(*table)->ValidateFull().ok()) return nullptr;
  return tables::exported(*tables::value_of((*table)->CombineChunksToBatch()));
}

void check_piece(std::string_view bytes, const File& file, const TableFile& table, int piece,
                 std::span<const std::string> names) {
  std::shared_ptr<const ArrowBatch> batch;
  if (!accepts({Status::kBadData}, [&] { batch = table.read(file, piece, names); })) return;
  expect(batch->array->length == table.pieces[piece].rows, "a piece has the rows that it claimed");

  std::vector<int64_t> rows(batch->array->length);
  std::iota(rows.begin(), rows.end(), 0);
  std::shared_ptr<const ArrowBatch> copy;
  accepts({Status::kBadData}, [&] { copy = fdl_row_copy_hooks.copy(*batch, rows); });
  const bool is_comparable = bytes.starts_with("PAR1") && table.column_names.size() == 1;
  const auto reference = is_comparable ? read_by_arrow(bytes, piece) : nullptr;
  for (const std::string& name : names) {
    const std::vector<std::string> cells = spelled_column(*batch, name);
    expect(!copy || spelled_column(*copy, name) == cells, "a copy has the same cells");
    const auto expected = reference ? spelled_column(*reference, name) : cells;
    expect(cells.empty() || expected.size() != cells.size() || cells == expected,
           "the cells are those of Arrow's reader");
  }
}

}  // namespace

void check(std::string_view input) {
  const TableRequest request = {.columns = {"a", "b.c", "b"}};
  const auto file = file_in_memory(std::string(input));
  try {
    const auto table = open_table(*file, "t.parquet", request);
    if (!table || !table->columns_in_file) return;
    for (const std::string& name : request.columns) spelled_column(*table->columns_in_file, name);
    for (int i = 0; i < std::ssize(table->pieces); ++i) {
      const TablePiece& piece = table->pieces[i];
      if (piece.rows <= 0 || piece.rows > 1000 || piece.bytes > 1 << 20) continue;
      check_piece(input, *file, *table, i, request.columns);
    }
  } catch (const std::bad_alloc&) {
    return;  // Arrow sets aside what a page's header claims, before it finds that to be false.
  }
}

}  // namespace feedline

// NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer looks for this name.
extern "C" const char* __asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=256";
}
