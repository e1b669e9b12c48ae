// Resizing as two passes, one along each axis, for the CPU and the GPU.
#pragma once

#include <array>
#include <vector>

#include "data/batch.h"
#include "data/element.h"
#include "data/rect.h"
#include "device/work.h"
#include "ops/image/filter.h"

namespace feedline {

// Resizes one axis of some planes, whose pixels have their channels side by side.
struct Pass {
  // In elements.
  struct Strides {
    int64_t plane;
    int64_t row;
  };

  const std::byte* in;  // At the first pixel that may be read.
  std::byte* out;
  Strides in_strides;
  Strides out_strides;
  int64_t planes;
  int32_t rows;  // Of the output, as are the columns.
  int32_t columns;
  int32_t channels;
  bool vertical;
  AxisMap map;

  FDL_HOST_DEVICE int32_t row_elements() const { return columns * channels; }
  int64_t elements() const { return planes * out_strides.plane; }
};

// The first pass writes what the second reads, in the output's type; whoever runs them provides
// that memory. An empty sample has no planes.
using Passes = std::array<Pass, 2>;

// `source` describes the input as if a pass had made it, with `in` at the maps' first pixels.
Passes passes_over(Pass source, const AxisMap& y, const AxisMap& x, bool vertical_first);

// The passes that make only a part of the output, flipped if asked.
Passes part_of(const Passes& whole, const Rect& part, bool flip_y, bool flip_x, DType from);

// A resize that is left to the next operator, which may need less of it or fuse it with its own
// work.
struct ResizeRecipe {
  Batch input;
  std::vector<Passes> samples;
};

inline bool is_fixed_point(DType from, DType to) {
  return from == DType::kUint8 && to == DType::kUint8;
}

// A sum of bytes times fixed-point weights starts from this, so that it ends up rounded.
constexpr int32_t kHalfLevel = 1 << (kWeightBits - 1);

FDL_HOST_DEVICE inline uint8_t byte_from_sum(int32_t sum) {
  return static_cast<uint8_t>(std::min(std::max(sum >> kWeightBits, 0), 255));
}

// Other types are summed as doubles. Like Pillow, this rounds ties away from zero.
template <class T>
FDL_HOST_DEVICE T element_from_sum(double sum) {
  return convert<T>(std::is_integral_v<T> ? std::round(sum) : sum);
}

// One pass in fixed point.
void resample_bytes_on_host(const Pass& pass);

void resample_on_host(Passes passes, DType from, DType to);
void resample_on_stream(const std::vector<Passes>& samples, DType from, DType to, Work& work);

}  // namespace feedline
