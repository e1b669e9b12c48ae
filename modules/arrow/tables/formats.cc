// Telling a table's format from its first bytes.
#include "formats.h"

#include "base/error.h"
#include "base/printable.h"
#include "table/column_names.h"

namespace feedline::tables {
namespace {

using namespace std::string_view_literals;

Compression compression_of(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return Compression::kGzip;
  if (start.starts_with("\x28\xb5\x2f\xfd")) return Compression::kZstd;
  const bool is_bzip2 = start.starts_with("BZh") && start.find("1AY&SY") == 4;
  return is_bzip2 ? Compression::kBzip2 : Compression::kNone;
}

void refuse_other_formats(std::string_view start, const std::string& name) {
  constexpr std::pair<std::string_view, const char*> kKnown[] = {
      {"version https://git-lfs", "it is a Git LFS pointer; fetch the file with `git lfs pull`"},
      {"\xff\xfe", "it is UTF-16; save it as UTF-8"},
      {"\xfe\xff", "it is UTF-16; save it as UTF-8"},
      {"PK\x03\x04", "it is a zip archive or an Excel workbook; unpack it, or save it as CSV"},
      {"\xd0\xcf\x11\xe0", "it is an Excel workbook; save it as CSV"},
      {"FEA1", "it is of version 1 of Feather; save it again with pyarrow"}};
  for (const auto& [magic, cause] : kKnown) {
    if (start.starts_with(magic)) fail(Status::kBadData, cause);
  }
  for (const std::string_view ending : {".parquet"sv, ".arrow"sv, ".feather"sv}) {
    if (name.ends_with(ending)) {
      fail(Status::kBadData, "it is damaged: it does not begin as a ", ending, " file does");
    }
  }
  if (start.substr(0, 256).find('\0') != std::string_view::npos) {
    fail(Status::kBadData, "it is not UTF-8 text, Parquet or an Arrow file");
  }
}

std::unique_ptr<TableFile> open_text(TextInput& input, const std::string& name,
                                     const TableRequest& request) {
  refuse_other_formats(input.text(), name);
  const size_t first = input.text().find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) fail(Status::kBadData, "it is empty");
  const auto is_named = [&](const char* kind) { return name.find(kind) != std::string::npos; };
  const bool is_json =
      name.ends_with(".json") || is_named(".json.") || is_named(".jsonl") || is_named(".ndjson");
  if (is_json && input.text()[first] == '[') {
    fail(Status::kBadData,
         "it is one JSON array, expected JSON Lines: an object on each line, as pandas writes with "
         "to_json(orient=\"records\", lines=True)");
  }
  if (is_json || (input.text()[first] == '{' && !is_named(".csv") && !is_named(".tsv"))) {
    return open_json_lines(input, request);
  }
  return open_csv(input, name, request);
}

[[noreturn]] void refuse_for_damaged_rows(const TableFile& file, const char* how_many) {
  const auto& [row, cause] = *file.damaged_rows.begin();
  fail(Status::kBadData, how_many, " of its rows can be read; row ", row, ": ", cause);
}

std::unique_ptr<TableFile> open_table(const File& file, std::string_view name,
                                      const TableRequest& request) {
  std::string start(std::min<int64_t>(file.version().size, 10), '\0');
  file.read(0, start.data(), std::ssize(start));
  // A CSV file's first title may begin with the same letters, but not go on with a control code.
  const bool goes_on_as_text = start.size() > 4 && start[4] >= ' ';
  if (start.starts_with("PAR1") && (!goes_on_as_text || name.ends_with(".parquet"))) {
    return open_parquet(file, request);
  }
  if (start.starts_with("ARROW1\0"sv) || start.starts_with("\xff\xff\xff\xff")) {
    return open_ipc(file, request);
  }
  TextInput input(file, compression_of(start));
  std::unique_ptr<TableFile> table = open_text(input, to_lower(name), request);
  int64_t rows = 0;
  for (const TablePiece& piece : table->pieces) rows += piece.rows;
  if (rows > 0 && std::ssize(table->damaged_rows) == rows) refuse_for_damaged_rows(*table, "none");
  return table;
}

}  // namespace

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 100;
  return printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

void add_damaged_row(TableFile& file, int64_t row, std::string cause) {
  constexpr int64_t kTolerated = 1000;
  file.damaged_rows.emplace(row, std::move(cause));
  const int64_t count = std::ssize(file.damaged_rows);
  if (count > kTolerated && 2 * count > row) refuse_for_damaged_rows(file, "under half");
}

}  // namespace feedline::tables

FDL_MODULE_EXPORT const feedline::TableHooks fdl_table_hooks = {feedline::tables::open_table};
