// The cells of CSV files: what is taken for a number is the C library's number, and is written and
// read again as itself.
#include "table/cell_text.h"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "target.h"

void feedline::check(std::string_view input) {
  using namespace tables;
  const Reading reading = read_cell(input, '.');
  std::string with_comma(input);
  for (char& letter : with_comma) letter = letter == '.' ? ',' : letter == ',' ? '.' : letter;
  expect(read_cell(with_comma, ',').spelling == reading.spelling, "both decimal marks work alike");
  if (reading.spelling != Spelling::kInteger && reading.spelling != Spelling::kFloat) return;
  const auto number = static_cast<double>(reading.number);
  expect(number == std::strtod(std::string(input).c_str(), nullptr), "strtod agrees");
  expect(read_cell(number_as_text(reading.number), '.').number == reading.number ||
             std::abs(number) > 0x1p63,
         "a number survives a round trip");
}
