// A rectangle of neighbours that slides over a plane.
#pragma once

#include "codec/stages/intrinsics.h"
#include "ops/filters/border.h"

namespace feedline::filters {

// The window along one axis. The output's pixel i reads `taps` pixels from i - anchor on.
struct Reach {
  int32_t extent;  // Of the input.
  int32_t taps = 1;
  int32_t anchor = 0;
};

// A plane's columns count elements, so that the channels need no loop of their own.
struct Window {
  FDL_HOST_DEVICE int32_t row_length() const { return x.extent * channels; }
  int64_t padded_length() const { return (int64_t{x.extent} + x.taps - 1) * channels; }

  // Where the input's row starts that the output's `row` reads as number `dy`, or kOutside.
  FDL_HOST_DEVICE int64_t row_start(int32_t row, int32_t dy) const {
    const int64_t index = index_within(row - y.anchor + dy, y.extent, border);
    return index == kOutside ? index : index * row_length();
  }

  // For the GPU, which takes an element at a time: calls `visit(tap, element)` in row-major order.
  // A square window's side can be given, to unroll the loops.
  template <int Side = 0, class T, class Constant, class Visit>
  FDL_INLINE void for_each_tap(const T* plane, int32_t row, int32_t column, Constant constant,
                               const Visit& visit) const {
    const int32_t height = Side != 0 ? Side : y.taps;
    const int32_t width = Side != 0 ? Side : x.taps;
    const int32_t top = row - y.anchor;
    const int64_t left = column - int64_t{x.anchor} * channels;
    if (top >= 0 && top + height <= y.extent && left >= 0 &&
        left + int64_t{width - 1} * channels < row_length()) {
      const T* line = plane + int64_t{top} * row_length() + left;
      if (width == 1) {  // Without an inner loop to set up for each tap.
        for (int32_t dy = 0; dy < height; ++dy, line += row_length()) visit(dy, *line);
        return;
      }
      for (int32_t dy = 0; dy < height; ++dy, line += row_length()) {
        const T* element = line;
        for (int32_t dx = 0; dx < width; ++dx, element += channels)
          visit(dy * width + dx, *element);
      }
      return;
    }
    const int32_t pixel = column / channels;
    for (int32_t dy = 0; dy < height; ++dy) {
      const int64_t start = row_start(row, dy);
      for (int32_t dx = 0; dx < width; ++dx) {
        const int32_t index = index_within(pixel - x.anchor + dx, x.extent, border);
        if ((start | index) < 0) {
          visit(dy * width + dx, constant);
        } else {
          visit(dy * width + dx, plane[start + (column + (index - pixel) * channels)]);
        }
      }
    }
  }

  // For the CPU, which takes a row at a time. Where the row belongs in a line of `padded_length`.
  template <class T>
  T* middle_of(T* line) const {
    return line + int64_t{x.anchor} * channels;
  }

  // Writes the border on both sides of the line's middle.
  template <class T>
  void pad(T* line, T constant = {}) const {
    T* middle = middle_of(line);
    const auto write = [&](int32_t pixel) {
      const int64_t source = index_within(pixel, x.extent, border);
      for (int32_t c = 0; c < channels; ++c) {
        middle[int64_t{pixel} * channels + c] =
            source == kOutside ? constant : middle[source * channels + c];
      }
    };
    for (int32_t k = 1; k <= x.anchor; ++k) write(-k);
    for (int32_t k = 0; k < x.taps - 1 - x.anchor; ++k) write(x.extent + k);
  }

  Reach y;
  Reach x;
  int32_t channels;
  Border border;
};

}  // namespace feedline::filters
