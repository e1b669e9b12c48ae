// Copying a window out of each image, flipped, padded, normalized and in another layout as asked.
#pragma once

#include <cstring>
#include <vector>

#include "data/element.h"
#include "data/words.h"
#include "device/work.h"
#include "ops/image/image.h"

namespace feedline {

// The size of a table of what each byte becomes.
constexpr int kByteValues = 256;

// What happens to one output channel of one sample.
struct Channel {
  float mean;
  float std;
  uint64_t fill;  // The bits of an output element.
};

// One sample. Only the part `from` to `to` of the output comes from the input; the rest is filled.
struct Gather {
  const std::byte* in;  // The element that lands at `from`.
  std::byte* out;
  ImageAxes in_strides;  // Negative along a flipped axis.
  ImageAxes out_strides;
  ImageAxes extents;  // Of the output; an empty one has no frames.
  int32_t from_y;
  int32_t to_y;
  int32_t from_x;
  int32_t to_x;
  int64_t to_channel;
  int64_t channels;  // Where its entries begin in the batch's list of channels.
};

// What happens to all the elements of a batch.
struct ValueMap {
  DType from;
  DType to;
  bool copies;  // The bits are moved unchanged, and nothing below applies.
  float scale;
  float shift;

  // In single precision and in this order, the result is NumPy's to the bit.
  FDL_HOST_DEVICE float operator()(float value, const Channel& channel) const {
    return (value - channel.mean) / channel.std * scale + shift;
  }
};

// `count` pixels of three bytes, from `in` rightwards or leftwards, to three rows of floats.
void normalize_pixels(const uint8_t* in, bool leftwards, int64_t count, const Channel* channels,
                      const ValueMap& conversion, float* out, int64_t channel_stride);

void gather_on_host(const Gather& sample, const Channel* channels, const ValueMap& conversion);
void gather_on_stream(const std::vector<Gather>& samples, const std::vector<Channel>& channels,
                      const ValueMap& conversion, Work& work);

}  // namespace feedline
