// A symmetric filter along the columns and then the rows: what the CPU and the GPU share.
#pragma once

#include <vector>

#include "device/work.h"
#include "ops/augment/access.h"

namespace feedline {

// The filter along one axis. Its weights, from the centre outwards, are in the batch's list.
struct BlurWindow {
  int64_t first_weight;
  int32_t radius;
};

// One sample, as planes of rows. An empty one has no planes.
struct Blur {
  const std::byte* in;
  std::byte* out;
  int64_t planes;
  int32_t rows;
  int32_t row_length;  // In elements.
  int32_t channels;    // The distance between neighbours in a row.
  BlurWindow y;
  BlurWindow x;
  float* scratch;  // On the GPU, for rows that are too long for shared memory.
};

// Walks along an axis and turns round at its ends, without repeating them: 2 1 0 1 2.
struct MirrorWalk {
  int32_t position;
  int32_t step;
  int32_t extent;

  FDL_HOST_DEVICE int32_t next() {
    if (static_cast<uint32_t>(position + step) >= static_cast<uint32_t>(extent)) step = -step;
    return position += step;
  }
};

// A sum starts as the centre times its weight, and takes the pairs from the centre outwards.
FDL_HOST_DEVICE inline float add_pair(float sum, float before, float after, float weight) {
  return sum + (before + after) * weight;
}

void blur_on_stream(std::vector<Blur> samples, const std::vector<float>& weights, TypePair types,
                    Work& work);

}  // namespace feedline
