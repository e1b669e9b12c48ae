// An affine map of each pixel's channels: the arithmetic, for the CPU and the GPU.
#pragma once

#include <vector>

#include "device/work.h"
#include "ops/augment/access.h"

namespace feedline {

// How many channels a pixel has before and after: 1 or 3.
struct ChannelCounts {
  int in;
  int out;
};

// In elements.
struct PixelStrides {
  int64_t frame;
  int64_t pixel;
  int64_t channel;
};

// One sample. With interleaved channels it has a single frame, which holds all its pixels.
struct Recolor {
  const std::byte* in;
  std::byte* out;
  int64_t frames;
  int64_t pixels;  // In a frame.
  PixelStrides in_strides;
  PixelStrides out_strides;
  float matrix[3][4];  // A row for each output channel: three factors and an offset.

  // `load(c)` gives a channel of the pixel, and `store(c, value)` takes one. Unless
  // the values are known to be `Finite`, a factor of 0 is left out, or it would spread NaN.
  template <bool Finite, class Load, class Store>
  FDL_HOST_DEVICE void map(ChannelCounts counts, const Load& load, const Store& store) const {
    float color[3] = {};
    for (int c = 0; c < 3; ++c) {
      if (c < counts.in) color[c] = load(c);
    }
    for (int c = 0; c < 3; ++c) {
      float sum = matrix[c][3];
      for (int k = 0; k < 3; ++k) {
        if (k < counts.in && (Finite || matrix[c][k] != 0)) sum += matrix[c][k] * color[k];
      }
      if (c < counts.out) store(c, sum);
    }
  }

  template <class From, class To>
  FDL_HOST_DEVICE void map_pixel(ChannelCounts counts, From from, To to, int64_t frame,
                                 int64_t pixel) const {
    const int64_t source = frame * in_strides.frame + pixel * in_strides.pixel;
    const int64_t target = frame * out_strides.frame + pixel * out_strides.pixel;
    map<std::is_same_v<From, Uint8s>>(
        counts, [&](int c) { return from.load(in, source + c * in_strides.channel); },
        [&](int c, float value) { to.store(out, target + c * out_strides.channel, value); });
  }

  // The same for interleaved bytes, with all strides known to the compiler.
  template <int In, int Out>
  FDL_HOST_DEVICE void map_bytes(const std::byte* source, std::byte* target, int64_t pixel) const {
    map<true>(
        {In, Out}, [&](int c) { return Uint8s().load(source, pixel * In + c); },
        [&](int c, float value) { Uint8s().store(target, pixel * Out + c, value); });
  }
};

// What all the samples of a batch share.
struct RecolorFormat {
  TypePair types;
  ChannelCounts counts;
  bool interleaved;

  bool is_interleaved_bytes() const { return interleaved && types.both(DType::kUint8); }
};

// Calls `visitor.operator()<In, Out>()`.
template <class Visitor>
void visit_counts(ChannelCounts counts, const Visitor& visitor) {
  if (counts.in == 1 && counts.out == 1) return visitor.template operator()<1, 1>();
  if (counts.in == 1) return visitor.template operator()<1, 3>();
  if (counts.out == 1) return visitor.template operator()<3, 1>();
  visitor.template operator()<3, 3>();
}

void recolor_on_stream(const std::vector<Recolor>& samples, const RecolorFormat& format,
                       Work& work);

}  // namespace feedline
