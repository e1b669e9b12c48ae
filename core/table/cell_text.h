// What the text of a CSV file's cells stands for.
#pragma once

#include <optional>
#include <string_view>

#include "table/column.h"

namespace feedline::tables {

enum class Spelling : uint8_t {
  kNull,  // Nothing, or a word such as NA.
  kBool,
  kInteger,
  kFloat,
  kId,           // Digits that a number would not keep: 007, or more than 64 bits hold.
  kOtherNumber,  // Digits with other marks between them than a number has, as in 1,234.5.
  kText,
};

struct Reading {
  Spelling spelling = Spelling::kText;
  long double number = 0;

  bool is_number() const { return spelling >= Spelling::kBool && spelling <= Spelling::kFloat; }
};

// `decimal` is '.' or ','. Spaces around the text do not count.
Reading read_cell(std::string_view text, char decimal);

// The type of a column, from all of its cells. A few words do not turn a column of numbers into
// text, whose bytes would then be taken for labels; they are bad samples instead.
class TypeTally {
 public:
  void add(const Reading& reading);

  CellType type() const;

  // The cells that are neither null nor of that type.
  int64_t misfits() const;

 private:
  int64_t count(Spelling spelling) const { return counts_[static_cast<int>(spelling)]; }

  std::array<int64_t, static_cast<int>(Spelling::kText) + 1> counts_ = {};
  bool needs_unsigned_ = false;
};

// As short as it can be, and with no decimals if it is whole. NaN gives "".
std::string number_as_text(long double number);

}  // namespace feedline::tables
