#include "codec/number.h"

#include <charconv>
#include <cmath>
#include <iomanip>

#include "base/byte_order_mark.h"
#include "base/error.h"
#include "base/printable.h"
#include "base/text.h"
#include "data/element.h"

namespace feedline {
namespace {

static_assert(std::numeric_limits<ExactNumber>::digits >= 64);

constexpr size_t kMostBytesShown = 40;

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

template <class T>
std::optional<ExactNumber> read_as(std::string_view text) {
  T value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  if (result.ec != std::errc() || result.ptr != text.data() + text.size()) return {};
  return value;
}

}  // namespace

std::string_view without_marks(std::string_view text) {
  text = without_byte_order_mark(text);
  return text.substr(0, text.find_last_not_of('\0') + 1);
}

std::optional<ExactNumber> find_number(std::string_view text) {
  text = trimmed(without_marks(text));
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (const auto number = read_as<int64_t>(text)) return number;
  if (const auto number = read_as<uint64_t>(text)) return number;
  if (const auto number = read_as<double>(text)) {
    // Here a double would round to another whole number, which an integer type might then take.
    const bool is_coarse = std::abs(*number) >= 0x1p53 && std::abs(*number) <= 0x1p64;
    return is_coarse ? read_as<ExactNumber>(text) : number;
  }
  const std::string word = to_lower(text.substr(0, kMostBytesShown));
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  return {};
}

ExactNumber parse_number(std::string_view text) {
  if (const auto number = find_number(text)) return *number;
  if (text.empty()) fail(Status::kBadData, "the text is empty, expected a number");
  fail(Status::kBadData, "the text is '", printable(text.substr(0, kMostBytesShown)),
       text.size() > kMostBytesShown ? "..." : "", "', expected a number");
}

void store_number(ExactNumber number, DType dtype, std::byte* to) {
  const bool fits = visit_dtype(dtype, [&]<class T>(T) {
    T& element = *reinterpret_cast<T*>(to);
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      if (!(number >= Limits::min() && number <= Limits::max())) return false;
      element = static_cast<T>(number);
      return element == number;
    } else {
      element = convert<T>(static_cast<double>(number));
      return std::isfinite(convert<double>(element)) || !std::isfinite(number);
    }
  });
  if (fits) return;
  const bool whole = number == std::floor(number);
  fail(Status::kBadData, "the number ", std::setprecision(whole ? 20 : 15), number,
       " does not fit in ", dtype, "; give ", whole ? "a wider" : "a floating", " 'dtype'");
}

}  // namespace feedline
