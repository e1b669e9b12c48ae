// The usual last step of an image pipeline on the CPU: RGB bytes to planes of normalized floats.
#include "base/simd.h"
#include "ops/image/gather.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/image/normalize_pixels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, 16> kFloats;
constexpr hn::Rebind<int32_t, decltype(kFloats)> kInts;
constexpr hn::Rebind<uint8_t, decltype(kFloats)> kBytes;
constexpr int64_t kPixels = hn::MaxLanes(kFloats);

using Bytes = hn::Vec<decltype(kBytes)>;

// ValueMap's arithmetic, in its order.
HWY_INLINE void store(Bytes bytes, bool reversed, Channel channel, ValueMap conversion,
                      float* out) {
  auto values = hn::ConvertTo(kFloats, hn::PromoteTo(kInts, bytes));
  if (reversed) values = hn::Reverse(kFloats, values);
  values = hn::Div(hn::Sub(values, hn::Set(kFloats, channel.mean)), hn::Set(kFloats, channel.std));
  values = hn::Mul(values, hn::Set(kFloats, conversion.scale));
  hn::StoreU(hn::Add(values, hn::Set(kFloats, conversion.shift)), kFloats, out);
}

// Bound by its stores, as the output is far larger than the cache.
void normalize(const uint8_t* in, bool leftwards, int64_t count, const Channel* channels,
               ValueMap conversion, float* out, int64_t channel_stride) {
  const std::array<Channel, 3> own = {channels[0], channels[1], channels[2]};
  int64_t x = 0;
  for (; x + kPixels <= count; x += kPixels) {
    Bytes red;
    Bytes green;
    Bytes blue;
    hn::LoadInterleaved3(kBytes, in + 3 * (leftwards ? 1 - x - kPixels : x), red, green, blue);
    store(red, leftwards, own[0], conversion, out + x);
    store(green, leftwards, own[1], conversion, out + x + channel_stride);
    store(blue, leftwards, own[2], conversion, out + x + 2 * channel_stride);
  }
  for (; x < count; ++x) {
    for (int c = 0; c < 3; ++c) {
      out[x + c * channel_stride] = conversion(in[3 * (leftwards ? -x : x) + c], own[c]);
    }
  }
}

}  // namespace
}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(normalize);

void normalize_pixels(const uint8_t* in, bool leftwards, int64_t count, const Channel* channels,
                      const ValueMap& conversion, float* out, int64_t channel_stride) {
  HWY_DYNAMIC_DISPATCH(normalize)(in, leftwards, count, channels, conversion, out, channel_stride);
}

}  // namespace feedline
#endif
