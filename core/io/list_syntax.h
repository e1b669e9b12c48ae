// The rows, cells, labels and titles of a file list. No CSV library reads these: a name may hold
// the separator unquoted, and what a line means depends on which files exist.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace feedline::list_syntax {

constexpr std::string_view kSeparators = " \t,;|";
constexpr std::string_view kTableSeparators = "\t,;|";

// By preference.
constexpr auto kNameTitles =
    std::to_array<std::string_view>({"path", "filepath", "file_path", "image_path", "filename",
                                     "file_name", "file", "image", "name"});
constexpr auto kLabelTitles =
    std::to_array<std::string_view>({"label", "labels", "class_id", "target", "class"});

// Without separators at either end.
std::string_view trimmed(std::string_view text);

// Spreadsheets quote a cell, and double the quotes inside it.
std::string unquoted(std::string_view text);

// A whole number, which a spreadsheet or NumPy may have written as "+3", "3.0" or "3.00e+00".
std::optional<int32_t> parse_label(std::string_view text);

// The start of the text, up to its first line break.
std::string_view first_line(std::string_view text);

// The same for a table, in which a quoted cell may hold line breaks.
std::string_view first_row(std::string_view text, char separator);

std::vector<std::string> cells_of(std::string_view row, char separator);

// A row read as the titles of columns.
struct Header {
  char separator = ' ';
  std::vector<std::string> titles;
  std::optional<size_t> name_column;  // Empty if no title is a known one.
  std::optional<size_t> label_column;

  // Whether it says where the names and the labels are.
  bool is_complete() const { return name_column && label_column && separator != ' '; }
};

// With the separator that gives the most known titles. Any row has some reading.
Header parse_header(std::string_view row);

}  // namespace feedline::list_syntax
