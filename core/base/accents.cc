#include "base/accents.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <unordered_map>

#include "base/error.h"
#include "base/printable.h"
#include "base/text.h"

namespace feedline {
namespace {

constexpr char kAccentedLetter = '\0';

// The length of the character at the start if it lies in the range, or else 0. The bytes of UTF-8
// sort as its characters do.
size_t length_within(std::string_view text, std::string_view first, std::string_view last) {
  const std::string_view start = text.substr(0, first.size());
  return start.size() == first.size() && start >= first && start <= last ? start.size() : 0;
}

struct Outline {
  std::string letters;  // In lower case, with one stand-in for all accented letters.
  bool is_decomposed = false;
};

Outline outline_of(std::string_view name) {
  Outline outline;
  while (!name.empty()) {
    const size_t mark = length_within(name, "\u0300", "\u036F");
    const size_t letter =
        length_within(name, "\u00C0", "\u024F") + length_within(name, "\u1E00", "\u1EFF");
    if (mark != 0 && !outline.letters.empty()) {
      outline.letters.back() = kAccentedLetter;
      outline.is_decomposed = true;
    } else {
      outline.letters += letter != 0 ? kAccentedLetter : name[0];
    }
    name.remove_prefix(std::max<size_t>(mark + letter, 1));
  }
  outline.letters = to_lower(outline.letters);
  return outline;
}

}  // namespace

std::string describe_accent_twins(std::span<const std::string> names) {
  std::unordered_map<std::string, std::array<std::string_view, 2>> forms;
  for (const std::string& name : names) {
    const Outline outline = outline_of(name);
    if (outline.letters.find(kAccentedLetter) == std::string::npos) continue;
    auto& [composed, decomposed] = forms[outline.letters];
    (outline.is_decomposed ? decomposed : composed) = name;
    if (composed.empty() || decomposed.empty()) continue;
    return cat("both '", printable(composed), "' (with composed accents) and '",
               printable(decomposed), "' (with decomposed ones)");
  }
  return "";
}

}  // namespace feedline
