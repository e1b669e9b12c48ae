// What lines of JSON would cost Arrow, found before it parses them.
//
// Arrow makes a column of every member, with a cell for every row that lacks it too. So lines whose
// members all have other names take memory by the square of their number.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>

namespace feedline::tables {

constexpr std::string_view kJsonSpaces = " \t\r";  // Those within a line.

class JsonSurvey {
 public:
  // The line need not be valid. Once a limit is passed, the rest of it is not looked at.
  void add(std::string_view line);

  // Empty if the last line lies within one pair of braces. Arrow must see no other: it crashes on a
  // bare null, and reads an open line together with the next, past every limit for one.
  std::string_view flaw() const { return flaw_; }

  // Whether the lines are too many to parse at once.
  bool is_overfull() const;

  // Empty unless they are past a limit for one line.
  std::string passed_limit() const;

  // Whether a whole number has so many digits that int64 may not hold it.
  bool has_long_integer() const { return has_long_integer_; }

 private:
  int64_t cells() const { return (lines_ + items_) * std::ssize(members_); }
  size_t pass_number(std::string_view line, size_t start);

  std::unordered_set<size_t> members_;  // A hash of each one's name and the names around it.
  int64_t lines_ = 0;
  int64_t items_ = 0;  // The objects and nulls in lists, each of which Arrow takes for a row.
  std::string_view flaw_;
  bool is_too_deep_ = false;
  bool has_long_integer_ = false;
};

}  // namespace feedline::tables
