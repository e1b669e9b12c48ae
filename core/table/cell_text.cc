#include "table/cell_text.h"

#include <charconv>
#include <cmath>

#include "table/column_names.h"

namespace feedline::tables {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

template <class Number>
bool parse_whole_text(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

Reading read_word(std::string_view text) {
  constexpr std::string_view kNulls[] = {"",    "na",   "n/a",  "#n/a", "#na",     "<na>",
                                         "nan", "-nan", "null", "none", "#n/a n/a"};
  constexpr size_t kLongestWord = 9;
  if (text.size() > kLongestWord) return {};
  const std::string word = to_lower(text);
  if (std::ranges::count(kNulls, word) != 0) return {Spelling::kNull};
  if (word == "true" || word == "false") return {Spelling::kBool, word == "true" ? 1.0L : 0.0L};
  const std::string_view unsigned_word = std::string_view(word).substr(word[0] == '-' ? 1 : 0);
  if (unsigned_word != "inf" && unsigned_word != "infinity") return {};
  return {Spelling::kFloat, word[0] == '-' ? -HUGE_VALL : HUGE_VALL};
}

}  // namespace

Reading read_cell(std::string_view text, char decimal) {
  text = trimmed(text);
  const bool is_negative = text.starts_with('-');
  const std::string_view digits = text.substr(is_negative || text.starts_with('+') ? 1 : 0);
  if (digits.empty() || !(is_digit(digits[0]) || digits[0] == decimal)) return read_word(text);
  const long double sign = is_negative ? -1 : 1;

  const bool is_padded = digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]);
  if (std::ranges::all_of(digits, is_digit)) {
    uint64_t whole = 0;
    const bool fits = parse_whole_text(digits, whole) && sign * whole >= INT64_MIN;
    return fits && !is_padded ? Reading{Spelling::kInteger, sign * whole} : Reading{Spelling::kId};
  }
  const char other_mark = decimal == '.' ? ',' : '.';
  if (digits.find(other_mark) != std::string_view::npos) {
    const bool is_numeric = digits.find_first_not_of("0123456789.,") == std::string_view::npos &&
                            std::ranges::count(digits, decimal) <= 1;
    return {is_numeric ? Spelling::kOtherNumber : Spelling::kText};
  }
  double number = 0;
  std::string with_point;
  if (decimal != '.') std::ranges::replace(with_point = digits, decimal, '.');
  if (!parse_whole_text(decimal == '.' ? digits : std::string_view(with_point), number)) return {};
  return is_padded ? Reading{Spelling::kId} : Reading{Spelling::kFloat, sign * number};
}

void TypeTally::add(const Reading& reading) {
  ++counts_[static_cast<int>(reading.spelling)];
  needs_unsigned_ |= reading.spelling == Spelling::kInteger && reading.number > INT64_MAX;
}

CellType TypeTally::type() const {
  using enum Spelling;
  const int64_t numbers = count(kBool) + count(kInteger) + count(kFloat) + count(kOtherNumber);
  if (count(kId) > 0 || (count(kText) > 0 && count(kText) >= numbers)) return {ValueKind::kText};
  if (numbers == 0) return {};
  if (count(kFloat) > 0) return {ValueKind::kNumber, DType::kFloat64};
  if (numbers == count(kBool)) return {ValueKind::kNumber, DType::kBool};
  return {ValueKind::kNumber, needs_unsigned_ ? DType::kUint64 : DType::kInt64};
}

int64_t TypeTally::misfits() const {
  if (type().kind != ValueKind::kNumber) return 0;
  return count(Spelling::kOtherNumber) + count(Spelling::kText);
}

std::string number_as_text(long double number) {
  if (std::isnan(number)) return "";
  if (number == std::floor(number) && number >= INT64_MIN && number <= UINT64_MAX) {
    return number < 0 ? std::to_string(static_cast<int64_t>(number))
                      : std::to_string(static_cast<uint64_t>(number));
  }
  std::array<char, 32> text = {};
  return {text.data(), std::to_chars(text.begin(), text.end(), static_cast<double>(number)).ptr};
}

}  // namespace feedline::tables
