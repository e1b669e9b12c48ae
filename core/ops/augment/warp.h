// Sampling images through an affine map: the arithmetic of one pixel, for the CPU and the GPU.
#pragma once

#include <vector>

#include "data/words.h"
#include "device/work.h"
#include "ops/augment/access.h"
#include "ops/image/image.h"

namespace feedline {

// A place along an axis of the input: `weight` of the way from a pixel to the next.
struct WarpSpot {
  int32_t index;
  float weight;
};

// Where along one axis of the input each output pixel lies. Doubles keep that exact to a small
// fraction of a pixel in any image.
class WarpAxis {
 public:
  WarpAxis() = default;

  // The pixel in row y and column x lies at `per_x * x + per_y * y + start`.
  WarpAxis(double per_x, double per_y, double start, int64_t extent)
      : per_x_(per_x * kUnit),
        per_y_(per_y * kUnit),
        start_((start + kMargin) * kUnit + 0.5),
        most_(static_cast<double>(extent + kMargin) * kUnit),
        extent_(static_cast<int32_t>(extent)) {}

  FDL_HOST_DEVICE WarpSpot at(int32_t y, int32_t x) const {
    const double exact = per_x_ * x + (per_y_ * y + start_);
    const auto fixed = static_cast<int64_t>(std::min(std::max(exact, 0.0), most_));
    return {static_cast<int32_t>(fixed >> kFractionBits) - kMargin,
            static_cast<float>(static_cast<int32_t>(fixed & (kUnit - 1))) * (1.0F / kUnit)};
  }

  FDL_HOST_DEVICE bool holds(int32_t index) const {
    return static_cast<uint32_t>(index) < static_cast<uint32_t>(extent_);
  }
  FDL_HOST_DEVICE int32_t clamp(int32_t index) const {
    return std::max(std::min(index, extent_ - 1), 0);
  }

 private:
  // Positions further out than the margin all give the same pixel. Shifted by it, the others are
  // positive, so that one truncation to fixed point yields both the index and the weight.
  static constexpr int32_t kMargin = 2;
  static constexpr int kFractionBits = 24;
  static constexpr int64_t kUnit = int64_t{1} << kFractionBits;

  double per_x_ = 0;
  double per_y_ = 0;
  double start_ = 0;
  double most_ = 0;
  int32_t extent_ = 0;
};

// One sample.
struct Warp {
  const std::byte* in;
  std::byte* out;
  ImageAxes in_strides;
  ImageAxes out_strides;
  ImageAxes extents = {.frames = 0};  // Of the output; an empty one has no frames.
  WarpAxis y;
  WarpAxis x;
  bool fills;  // Otherwise the pixels at the edge repeat.
  int64_t first_fill;
  int64_t fill_step;

  FDL_HOST_DEVICE bool is_interleaved_rgb() const {
    return extents.channels == 3 && in_strides.channels == 1 && out_strides.channels == 1;
  }
};

// Makes the output's pixels. With `Rgb` the compiler knows the strides, and all the loads of a
// pixel come before its stores.
template <bool Linear, class From, class To, bool Rgb = false>
struct Warper {
  using Value = typename From::Value;
  static constexpr bool kHasRgbForm =
      std::is_same_v<From, Uint8s> || std::is_same_v<From, Typed<uint8_t, uint8_t>>;

  FDL_HOST_DEVICE void make_pixel(int64_t frame, int32_t y, int32_t x) const {
    const WarpSpot row = warp.y.at(y, x);
    const WarpSpot column = warp.x.at(y, x);
    const int64_t in_x = Rgb ? 3 : warp.in_strides.x;
    const int64_t in_channel = Rgb ? 1 : warp.in_strides.channels;
    const auto offset_of = [&](int32_t in_row, int32_t in_column) {
      return frame * warp.in_strides.frames + in_row * warp.in_strides.y + in_column * in_x;
    };
    const int64_t out = frame * warp.out_strides.frames + y * warp.out_strides.y +
                        x * (Rgb ? 3 : warp.out_strides.x);
    if (holds(row.index, column.index) && holds(row.index + Linear, column.index + Linear)) {
      const int64_t corner = offset_of(row.index, column.index);
      return blend(out, row.weight, column.weight, [&](int dy, int dx, int64_t c) {
        return from.load(warp.in, corner + dy * warp.in_strides.y + dx * in_x + c * in_channel);
      });
    }
    blend(out, row.weight, column.weight, [&](int dy, int dx, int64_t c) {
      if (warp.fills && !holds(row.index + dy, column.index + dx)) {
        return to.load(fills, warp.first_fill + c * warp.fill_step);
      }
      const int64_t pixel =
          offset_of(warp.y.clamp(row.index + dy), warp.x.clamp(column.index + dx));
      return from.load(warp.in, pixel + c * in_channel);
    });
  }

  FDL_HOST_DEVICE bool holds(int32_t row, int32_t column) const {
    return warp.y.holds(row) && warp.x.holds(column);
  }

  // `tap(dy, dx, channel)` is an element of the 2 x 2 pixels around the position.
  template <class Tap>
  FDL_HOST_DEVICE void blend(int64_t out, float down, float right, const Tap& tap) const {
    constexpr int kAtOnce = Rgb ? 3 : 1;
    // A NaN must not spread to pixels that it has no weight in.
    const auto mix = [](float a, float b, float weight) {
      return weight == 0 ? a : a + (b - a) * weight;
    };
    for (int64_t c = 0; c < (Rgb ? 3 : warp.extents.channels); c += kAtOnce) {
      Value values[kAtOnce];
      for (int k = 0; k < kAtOnce; ++k) {
        values[k] = tap(0, 0, c + k);
        if constexpr (Linear) {
          values[k] = mix(mix(values[k], tap(0, 1, c + k), right),
                          mix(tap(1, 0, c + k), tap(1, 1, c + k), right), down);
        }
      }
      for (int k = 0; k < kAtOnce; ++k) {
        to.store(warp.out, out + c * warp.out_strides.channels + k, values[k]);
      }
    }
  }

  Warp warp;
  const std::byte* fills;
  From from;
  To to;
};

// Calls `visitor(warper)` with the fastest one that suits the sample.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <bool Linear, class From, class To, class Visitor>
FDL_HOST_DEVICE void visit_warper(const Warp& warp, const std::byte* fills, From from, To to,
                                  const Visitor& visitor) {
  if constexpr (Warper<Linear, From, To>::kHasRgbForm) {
    if (warp.is_interleaved_rgb())
      return visitor(Warper<Linear, From, To, true>{warp, fills, from, to});
  }
  visitor(Warper<Linear, From, To>{warp, fills, from, to});
}

// Calls `visitor(linear, from, to)`, where `linear` is a std::bool_constant. The nearest pixel is
// copied bit for bit, or converted through a double, so that labels survive.
template <class Visitor>
void visit_sampling(bool linear, TypePair types, const Visitor& visitor) {
  if (linear) {
    visit_types(types, [&](auto from, auto to) { visitor(std::true_type(), from, to); });
  } else if (types.from == types.to) {
    visit_word(size_of(types.to), [&]<class Word>(Word) {
      visitor(std::false_type(), Typed<Word, Word>(), Typed<Word, Word>());
    });
  } else {
    visitor(std::false_type(), Untyped<double>{types.from}, Untyped<double>{types.to});
  }
}

void warp_on_stream(const std::vector<Warp>& samples, const std::vector<std::byte>& fills,
                    bool linear, TypePair types, Work& work);

}  // namespace feedline
