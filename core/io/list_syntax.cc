#include "io/list_syntax.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>

#include "base/text.h"

namespace feedline::list_syntax {
namespace {

constexpr size_t npos = std::string_view::npos;

// Where the cell that begins at `start` ends. A quote that does not enclose the cell is a letter.
size_t end_of_cell(std::string_view text, size_t start, char separator) {
  const std::array<char, 3> stop_letters = {separator, '\r', '\n'};
  const std::string_view stops(stop_letters.data(), stop_letters.size());
  const auto after_spaces = [&](size_t at) {
    return separator == ' ' ? at : std::min(text.find_first_not_of(' ', at), text.size());
  };
  const size_t first = after_spaces(start);
  if (text.substr(first).starts_with('"')) {
    size_t quote = text.find('"', first + 1);
    while (quote != npos && text.substr(quote + 1).starts_with('"')) {
      quote = text.find('"', quote + 2);
    }
    if (quote != npos) {
      const size_t end = after_spaces(quote + 1);
      if (end == text.size() || stops.find(text[end]) != npos) return end;
    }
  }
  return std::min(text.find_first_of(stops, start), text.size());
}

std::optional<size_t> find_column(const std::vector<std::string>& titles,
                                  std::span<const std::string_view> by_preference) {
  for (const std::string_view known : by_preference) {
    const auto title = std::ranges::find(titles, known, to_lower);
    if (title != titles.end()) return title - titles.begin();
  }
  return std::nullopt;
}

Header header_with(std::string_view row, char separator) {
  Header header = {separator, cells_of(separator == ' ' ? trimmed(row) : row, separator)};
  if (separator == ' ') std::erase(header.titles, "");
  header.name_column = find_column(header.titles, kNameTitles);
  header.label_column = find_column(header.titles, kLabelTitles);
  return header;
}

int known_titles(const Header& header) {
  return (header.name_column ? 1 : 0) + (header.label_column ? 1 : 0);
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSeparators), text.size()));
  return text.substr(0, text.find_last_not_of(kSeparators) + 1);
}

std::string unquoted(std::string_view text) {
  if (text.size() < 2 || text.front() != '"' || text.back() != '"') return std::string(text);
  std::string plain;
  for (size_t i = 1; i + 1 < text.size(); i += text[i] == '"' ? 2 : 1) plain += text[i];
  return plain;
}

std::optional<int32_t> parse_label(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  // "3.000" is three thousand in some countries.
  const bool grouped =
      text.size() > 4 && text[text.size() - 4] == '.' && text.find_first_of("eE") == npos;
  const bool whole = number == std::rint(number) && number >= INT32_MIN && number <= INT32_MAX;
  return whole && !grouped ? std::optional(static_cast<int32_t>(number)) : std::nullopt;
}

std::string_view first_line(std::string_view text) {
  return text.substr(0, text.find_first_of("\r\n"));
}

std::string_view first_row(std::string_view text, char separator) {
  size_t end = end_of_cell(text, 0, separator);
  while (end < text.size() && text[end] == separator) end = end_of_cell(text, end + 1, separator);
  return text.substr(0, end);
}

std::vector<std::string> cells_of(std::string_view row, char separator) {
  std::vector<std::string> cells;
  for (size_t start = 0; start <= row.size();) {
    const size_t end = end_of_cell(row, start, separator);
    cells.push_back(unquoted(trimmed(row.substr(start, end - start))));
    start = end + 1;
  }
  return cells;
}

Header parse_header(std::string_view row) {
  const size_t gap = row.find_first_of(kTableSeparators);
  if (gap == npos) return header_with(row, ' ');
  Header best = header_with(row, row[gap]);
  for (const char separator : kTableSeparators) {
    Header other = header_with(row, separator);
    if (known_titles(other) > known_titles(best)) best = std::move(other);
  }
  return best;
}

}  // namespace feedline::list_syntax
