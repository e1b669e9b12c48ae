#include "ops/filters/sampling.h"

#include "codec/stages/intrinsics.h"
#include "ops/augment/arguments.h"
#include "ops/filters/steps.cuh"
#include "ops/image/image.h"

namespace feedline::filters {
namespace {

// A place along one axis: `weight` of the way from a pixel to the next.
struct Spot {
  int32_t index;
  float weight;
};

// Shifted by the limit, all places are positive, so that one truncation to fixed point yields both
// the index and the weight. A NaN lies far outside.
FDL_INLINE Spot spot_at(double place) {
  constexpr int kFractionBits = 20;
  constexpr int64_t kUnit = int64_t{1} << kFractionBits;
  constexpr int64_t kLimit = int64_t{1} << 30;
  const double bounded = place > -kLimit ? (place < kLimit ? place : kLimit) : -kLimit;
  const auto fixed = static_cast<int64_t>(bounded * kUnit + (kLimit * kUnit + 0.5));
  return {static_cast<int32_t>((fixed >> kFractionBits) - kLimit),
          static_cast<float>(static_cast<int32_t>(fixed & (kUnit - 1))) * (1.0F / kUnit)};
}

// A NaN must not spread to pixels that it has no weight in, so a weight of 0 is a case of its own.
template <class Value>
FDL_INLINE Value blend(const Value (&taps)[2], float weight) {
  return weight == 0 ? taps[0] : taps[0] + (taps[1] - taps[0]) * weight;
}

// Keys's cubic with a = -0.75, as in OpenCV.
template <class Value>
FDL_INLINE Value blend(const Value (&taps)[4], float weight) {
  const auto near = [](Value t) { return (Value{1.25} * t - Value{2.25}) * t * t + 1; };
  const auto far = [](Value t) { return Value{-0.75} * t * (1 - t) * (1 - t); };
  const Value t = weight;
  const Value sum =
      taps[0] * far(t) + taps[1] * near(t) + taps[2] * near(1 - t) + taps[3] * far(1 - t);
  return weight == 0 ? taps[1] : sum;
}

// A cell is a pixel. The nearest pixel is copied as `Unit`s, bit for bit, so that labels survive.
template <class Access, class Unit>
struct Sampler {
  FDL_INLINE void operator()(int32_t row, int32_t column) const {
    const Place place = mapping.at(row, column, columns);
    const int64_t pixel = int64_t{row} * columns + column;
    if (interpolation == Interpolation::kNearest) {
      return copy(spot_at(place.y).index, spot_at(place.x).index, pixel);
    }
    const Spot y = spot_at(place.y - 0.5);
    const Spot x = spot_at(place.x - 0.5);
    if (interpolation == Interpolation::kLinear) return interpolate<2>(y, x, pixel);
    interpolate<4>(y, x, pixel);
  }

  FDL_INLINE void copy(int32_t y, int32_t x, int64_t pixel) const {
    y = index_within(y, height, border);
    x = index_within(x, width, border);
    const Unit* source = (y | x) < 0
                             ? reinterpret_cast<const Unit*>(fill)
                             : reinterpret_cast<const Unit*>(in) + (int64_t{y} * width + x) * units;
    Unit* target = reinterpret_cast<Unit*>(out) + pixel * units;
    if (units == 3) {  // RGB, without the cost of a loop.
      const Unit values[] = {source[0], source[1], source[2]};
      for (int k = 0; k < 3; ++k) target[k] = values[k];
    } else {
      for (int64_t k = 0; k < units; ++k) target[k] = source[k];
    }
  }

  template <int Taps>
  FDL_INLINE void interpolate(Spot y, Spot x, int64_t pixel) const {
    const int32_t top = y.index - (Taps / 2 - 1);
    const int32_t left = x.index - (Taps / 2 - 1);
    const int64_t row_length = int64_t{width} * channels;
    if (top >= 0 && top <= height - Taps && left >= 0 && left <= width - Taps) {
      const int64_t corner = top * row_length + left * channels;
      return write<Taps>(y.weight, x.weight, pixel, [&](int dy, int dx, int32_t c) {
        return access.load(in, corner + dy * row_length + (dx * channels + c));
      });
    }
    int32_t ys[Taps];
    int32_t xs[Taps];
    FDL_UNROLL
    for (int k = 0; k < Taps; ++k) {
      ys[k] = index_within(top + k, height, border);
      xs[k] = index_within(left + k, width, border);
    }
    write<Taps>(y.weight, x.weight, pixel, [&](int dy, int dx, int32_t c) {
      const bool is_outside = (ys[dy] | xs[dx]) < 0;
      return access.load(is_outside ? fill : in,
                         is_outside ? c : ys[dy] * row_length + (xs[dx] * channels + c));
    });
  }

  template <int Taps, class Tap>
  FDL_INLINE void write(float down, float right, int64_t pixel, const Tap& tap) const {
    FDL_NO_UNROLL
    for (int32_t c = 0; c < channels; ++c) {
      typename Access::Value across[Taps];
      FDL_UNROLL
      for (int dy = 0; dy < Taps; ++dy) {
        typename Access::Value taps[Taps];
        FDL_UNROLL
        for (int dx = 0; dx < Taps; ++dx) taps[dx] = tap(dy, dx, c);
        across[dy] = blend(taps, right);
      }
      access.store(out, pixel * channels + c, blend(across, down));
    }
  }

  Mapping mapping;
  const std::byte* in;
  std::byte* out;
  const std::byte* fill;  // One pixel.
  int64_t units;          // In a pixel.
  int32_t height;         // Of the input.
  int32_t width;
  int32_t channels;
  int32_t rows;
  int32_t columns;
  Interpolation interpolation;
  Border border;
  Access access;
};

// Returns the first of the sample's elements, of which there is one for each channel.
int64_t add_fill(FillValues& fills, const Numbers& fill_value, int64_t sample, int64_t channels) {
  if (fill_value && fill_value.list(sample).size() > 1) {
    return fills.add(fill_value.list(sample), channels).first;
  }
  return fills.add(std::vector(channels, fill_value ? fill_value.number(sample) : 0.0), channels)
      .first;
}

}  // namespace

Interpolation interpolation_named(std::string_view name) {
  if (name == "nn") return Interpolation::kNearest;
  return name == "linear" ? Interpolation::kLinear : Interpolation::kCubic;
}

void sample_images(RunContext& ctx, const Sampling& sampling) {
  const Batch& input = ctx.input();
  const DType dtype = input.dtype();
  const SpatialAxes axes(input.type());
  require_images(input);
  FillValues fills(dtype);
  std::vector<int64_t> first_fills(ctx.size());
  const Batch& output = ctx.add_output(input.type(), [&](int64_t i) {
    Shape shape = input.shape(i);
    const Planes planes = axes.planes_of(shape);
    const Size size = sampling.size(i, planes);
    if (size.height != planes.height || size.width != planes.width) {
      ctx.check_pixels(size.height, size.width);
    }
    shape[axes.first()] = size.height;
    shape[axes.first() + 1] = size.width;
    axes.planes_of(shape);
    if (shape.volume() != 0) {
      first_fills[i] = add_fill(fills, sampling.fill_value, i, planes.all_channels);
    }
    return shape;
  });
  if (output.total_bytes() == 0) return;

  const std::byte* all_fills = ctx.readable(fills.elements());
  const auto run = [&]<class Access, class Unit>(Access access, Unit) {
    using Step = Sampler<Access, Unit>;
    run_steps<Step>(ctx, axes, input, output, [&](const Plane& plane, auto& steps) {
      const Planes& from = plane.from;
      const Mapping mapping = sampling.mapping(plane.sample, from.frame_of(plane.index), from);
      const int64_t fill = first_fills[plane.sample] + from.channel_of(plane.index);
      const bool copies = mapping.kind == Mapping::Kind::kIdentity;
      steps.add(Step{.mapping = mapping,
                     .in = plane.in,
                     .out = plane.out,
                     .fill = all_fills + fill * size_of(dtype),
                     .units = int64_t{from.channels} * size_of(dtype) / int{sizeof(Unit)},
                     .height = from.height,
                     .width = from.width,
                     .channels = from.channels,
                     .rows = plane.to.height,
                     .columns = plane.to.width,
                     .interpolation = copies ? Interpolation::kNearest : sampling.interpolation,
                     // An empty image has no edge to go by.
                     .border = from.elements() == 0 ? Border::kConstant : sampling.border,
                     .access = access});
    });
  };
  if (dtype == DType::kUint8) return run(Uint8s(), uint8_t{});
  if (dtype == DType::kFloat32) return run(Typed<float>(), uint32_t{});
  run(Untyped<double>{dtype}, uint8_t{});
}

}  // namespace feedline::filters
