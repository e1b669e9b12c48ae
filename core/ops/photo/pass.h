// One walk over an image's pixels, which does one edit and the simple steps that follow it.
#pragma once

#include <vector>

#include "ops/photo/edit.h"

namespace feedline {
class Work;
}

namespace feedline::photo {

// Where the pixels of one image lie. There are fewer than 2^31, and they are numbered row by row.
struct Frame {
  int32_t height;
  int32_t width;
  int64_t pixel_stride;
  int64_t channel_stride;  // 0 for gray, whose one channel then serves as all three.

  FDL_HOST_DEVICE int32_t pixels() const { return height * width; }

  FDL_HOST_DEVICE Pixel load(const uint8_t* image, int32_t index) const {
    const uint8_t* at = image + index * pixel_stride;
    return {{at[0], at[channel_stride], at[2 * channel_stride]}};
  }
  FDL_HOST_DEVICE void store(uint8_t* image, int32_t index, const Pixel& pixel) const {
    uint8_t* at = image + index * pixel_stride;
    for (int c = 0; c < 3; ++c) at[c * channel_stride] = static_cast<uint8_t>(pixel[c]);
  }
};

struct Pass {
  static constexpr int kMostSteps = 4;

  const uint8_t* in = nullptr;
  uint8_t* out = nullptr;  // It may be `in`, unless the edit reads neighbours.
  Frame frame = {};
  Edit edit = {};  // It needs the histogram, reads neighbours, or is none.
  int32_t num_steps = 0;
  Step steps[kMostSteps] = {};  // Each maps pixels.
};

void run_on_host(const Pass& pass);

// A round's passes are independent, and may read what earlier rounds wrote.
void run_on_stream(const std::vector<std::vector<Pass>>& rounds, Work& work);

}  // namespace feedline::photo
