// A rectangle of an image's pixels.
#pragma once

#include <cstdint>

namespace feedline {

struct Rect {
  int64_t y = 0;
  int64_t x = 0;
  int64_t height = 0;
  int64_t width = 0;

  bool operator==(const Rect&) const = default;
};

}  // namespace feedline
