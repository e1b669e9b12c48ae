// CSV and JSON Lines: the rows are the file's lines, with the cells that another parser finds in
// them. An input is a byte that chooses the request, and the file.
#include <nlohmann/json.hpp>

#include "table/column_names.h"
#include "tables.h"

namespace feedline {
namespace {

std::vector<std::string_view> lines_of(std::string_view text, const char* ends, const char* blank) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of(ends));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.find_first_not_of(blank) != std::string_view::npos) lines.push_back(line);
  }
  return lines;
}

// Each row's cell, which is "" if its piece does not give the column.
std::vector<std::string> cells_of(const TableFile& table, std::string_view name) {
  std::vector<std::string> all;
  for (const TablePiece& piece : table.pieces) {
    expect(!piece.batch || piece.batch->array->length == piece.rows, "a piece has its rows");
    auto cells = piece.batch ? spelled_column(*piece.batch, name) : std::vector<std::string>();
    cells.resize(piece.rows);
    all.insert(all.end(), cells.begin(), cells.end());
  }
  expect(table.damaged_rows.empty() || table.damaged_rows.rbegin()->first < std::ssize(all),
         "a damaged row is one of the rows");
  return all;
}

void compare_json_lines(std::string_view text, const TableFile& table) {
  const std::vector<std::string_view> lines = lines_of(text, "\n", " \t\r");
  const std::vector<std::string> cells = cells_of(table, "a");
  expect(cells.size() == lines.size(), "each line is a row");
  for (int64_t row = 0; row < std::ssize(lines); ++row) {
    if (table.damaged_rows.contains(row) || cells[row].empty()) continue;
    const auto object = nlohmann::json::parse(lines[row], nullptr, false);
    if (!object.is_object() || !object.contains("a")) continue;
    const nlohmann::json& value = object["a"];
    if (value.is_string()) {
      expect(cells[row] == cat(" '", value.get<std::string>(), "'"), "a text is the line's");
    } else if (value.is_number() && value != 0 && std::abs(value.get<double>()) < 0x1p53) {
      expect(cells[row] == " " + std::to_string(value.get<double>()), "a number is the line's");
    }
  }
}

// For the columns a and b between commas, with no quotes.
void compare_csv(std::string_view text, const TableFile& table) {
  std::vector<std::string_view> lines = lines_of(text, "\r\n", " \t,");
  const auto is_header = [](std::string_view line) {
    const size_t comma = line.find(',');
    return comma != line.npos && tables::loose_name(line.substr(0, comma)) == "a" &&
           tables::loose_name(line.substr(comma + 1)) == "b";
  };
  if (std::ranges::any_of(lines, is_header)) return;
  const std::vector<std::string> cells = cells_of(table, "a");
  expect(cells.size() == lines.size(), "each line is a row");
  for (int64_t row = 0; row < std::ssize(lines); ++row) {
    const std::string_view line = lines[row];
    if (table.damaged_rows.contains(row)) continue;
    expect(std::ranges::count(line, ',') == 1, "a row of another width is damaged");
    expect(cells[row] == cat(" '", line.substr(0, line.find(',')), "'"), "a cell is the line's");
  }
}

}  // namespace

void check(std::string_view input) {
  if (input.empty()) return;
  const int choice = input[0] & 3;
  const std::string_view text = input.substr(1);
  // The comparisons know no compression, byte order mark or binary format.
  const bool is_plain = text.empty() || (text[0] >= '\t' && text[0] <= '~' && text[0] != '\x1f' &&
                                         std::string_view("(ABP").find(text[0]) == text.npos);
  if (!is_plain) return;

  TableRequest request = {.columns = {"a", "b.c", "b"}, .quote = "\""};
  if (choice >= 2) request.column_names = {"a", "b"};
  if (choice == 3) {
    request.delimiter = ",";
    request.quote = "";
  }
  const auto file = file_in_memory(std::string(text));
  const auto table = open_table(*file, choice == 0 ? "t.jsonl" : "t.csv", request);
  if (!table) return;
  for (const std::string& name : request.columns) cells_of(*table, name);
  if (choice == 0) compare_json_lines(text, *table);
  if (choice == 3) compare_csv(text, *table);
}

}  // namespace feedline
