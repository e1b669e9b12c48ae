// A font of three by five cells, for labels. It is ours, as a font library and its files would be
// far larger than all the code that draws.
#pragma once

#include <cstdint>

namespace feedline::drawing {

// The cells of a Mark that shows the letter. All letters are capitals, and one that the font lacks
// is a question mark.
inline uint16_t glyph_of(char letter) {
  constexpr uint16_t kDigits[] = {075557, 026227, 071747, 071317, 055711,
                                  074717, 074757, 071122, 075757, 075717};
  constexpr uint16_t kLetters[] = {025755, 065656, 034443, 065556, 074647, 074644, 034553,
                                   055755, 072227, 011152, 055655, 044447, 057755, 065555,
                                   025552, 065644, 025573, 065655, 034216, 072222, 055557,
                                   055552, 055775, 055255, 055222, 071247};
  if (letter >= '0' && letter <= '9') return kDigits[letter - '0'];
  if (letter >= 'A' && letter <= 'Z') return kLetters[letter - 'A'];
  if (letter >= 'a' && letter <= 'z') return kLetters[letter - 'a'];
  switch (letter) {
    case ' ':
      return 0;
    case '-':
      return 000700;
    case '_':
      return 000007;
    case '.':
      return 000002;
    default:
      return 061202;
  }
}

}  // namespace feedline::drawing
