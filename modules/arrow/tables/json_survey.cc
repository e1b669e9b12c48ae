#include "json_survey.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/byte_order_mark.h"
#include "base/error.h"
#include "formats.h"

namespace feedline::tables {
namespace {

constexpr int kDeepest = 64;  // Parsers and their results recurse.
constexpr int64_t kMostLinesAtOnce = 50'000;
constexpr int64_t kMostCellsAtOnce = 1 << 22;
constexpr int64_t kMostCellsInLine = 1 << 25;

// The place of the quote that closes the one at `start`, or the line's size.
size_t end_of_text(std::string_view line, size_t start) {
  for (size_t i = line.find('"', start + 1); i != line.npos; i = line.find('"', i + 1)) {
    const size_t backslashes = i - 1 - line.find_last_not_of('\\', i - 1);
    if (backslashes % 2 == 0) return i;
  }
  return line.size();
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

}  // namespace

// Returns the place of the number's last letter.
size_t JsonSurvey::pass_number(std::string_view line, size_t start) {
  constexpr size_t kDigitsOfInt64 = 19;
  bool is_whole = true;
  size_t end = start;
  for (; end < line.size(); ++end) {
    if (is_digit(line[end])) continue;
    if (std::string_view(".eE+-").find(line[end]) == std::string_view::npos) break;
    is_whole = false;
  }
  has_long_integer_ = has_long_integer_ || (is_whole && end - start >= kDigitsOfInt64);
  return end - 1;
}

void JsonSurvey::add(std::string_view line) {
  struct Level {
    bool is_list;
    size_t hash;  // Of the member whose value it is.
  };
  std::array<Level, kDeepest + 1> levels;
  levels[0] = {};
  int depth = 0;
  size_t member = 0;
  std::string_view last_text;
  ++lines_;
  // Files that have been joined end to end have byte order marks within.
  line = without_byte_order_mark(line);
  line.remove_prefix(std::min(line.find_first_not_of(kJsonSpaces), line.size()));
  flaw_ = line.starts_with('{') ? "" : "it does not begin with {";
  for (size_t i = 0; i < line.size() && flaw_.empty(); ++i) {
    const char letter = line[i];
    const Level& level = levels[depth];
    if (level.is_list && (letter == '{' || letter == 'n')) ++items_;
    if (letter == '"') {
      last_text = line.substr(i, end_of_text(line, i) - i);
      i += last_text.size();
    } else if (is_digit(letter)) {
      i = pass_number(line, i);
    } else if (letter == ':') {
      member = 31 * level.hash + std::hash<std::string_view>()(std::exchange(last_text, {}));
      members_.insert(member);
      if (std::ssize(members_) > kMostColumns) return;
    } else if (letter == '[' || letter == '{') {
      is_too_deep_ = is_too_deep_ || depth == kDeepest;
      if (is_too_deep_) return;
      levels[++depth] = {letter == '[', level.is_list ? level.hash : member};
    } else if (letter == ']' || letter == '}') {
      if (--depth > 0) continue;
      if (line.find_first_not_of(kJsonSpaces, i + 1) != line.npos) flaw_ = "more follows its end";
      return;
    }
  }
  if (depth > 0) flaw_ = "it ends before its brackets are closed";
}

bool JsonSurvey::is_overfull() const {
  return lines_ > kMostLinesAtOnce || cells() > kMostCellsAtOnce || !passed_limit().empty();
}

std::string JsonSurvey::passed_limit() const {
  if (is_too_deep_) return cat("it is nested more than ", kDeepest, " levels deep");
  if (std::ssize(members_) > kMostColumns) {
    return cat("it has more than ", kMostColumns, " different members, the limit");
  }
  if (cells() <= kMostCellsInLine) return "";
  return cat("its lists hold ", items_, " objects, and it has ", members_.size(),
             " different members; the limit of their product is ", kMostCellsInLine);
}

}  // namespace feedline::tables
