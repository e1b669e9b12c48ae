#include "base/text.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace feedline {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replace = diagonal + (letter == b[j] ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({replace, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string suggestion(std::string_view name, std::span<const std::string> known) {
  const std::string lower = to_lower(name);
  std::string text;
  size_t best = 3;
  for (const std::string& candidate : known) {
    const size_t distance = edit_distance(lower, to_lower(candidate));
    if (distance < best) {
      best = distance;
      text = " (did you mean '" + candidate + "'?)";
    }
  }
  return text;
}

}  // namespace feedline
