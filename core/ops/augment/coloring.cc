#include "ops/augment/coloring.h"

#include "base/avx2.h"
#include "ops/augment/arguments.h"
#include "ops/image/image.h"
#include "ops/volume/volume.h"

namespace feedline {
namespace {

void recolor_on_host(const Recolor& shared, const RecolorFormat& format) {
  // Each loop works on a copy of the sample, which its stores cannot be taken to change.
  if (format.is_interleaved_bytes()) {
    return visit_counts(format.counts, [&]<int In, int Out>() {
      with_avx2([&] {
        const Recolor sample = shared;
        for (int64_t pixel = 0; pixel < sample.pixels; ++pixel) {
          sample.map_bytes<In, Out>(sample.in, sample.out, pixel);
        }
      });
    });
  }
  visit_types(format.types, [&](auto from, auto to) __attribute__((flatten)) {
    const Recolor sample = shared;
    const ChannelCounts counts = format.counts;
    for (int64_t frame = 0; frame < sample.frames; ++frame) {
      for (int64_t pixel = 0; pixel < sample.pixels; ++pixel) {
        sample.map_pixel(counts, from, to, frame, pixel);
      }
    }
  });
}

bool lacks_channels(std::string_view layout) { return layout == "HW" || layout == "DHW"; }

Recolor interleaved(int64_t elements, ChannelCounts counts) {
  return {.frames = 1,
          .pixels = elements / counts.in,
          .in_strides = {0, counts.in, 1},
          .out_strides = {0, counts.out, 1}};
}

Recolor planar(VolumeAxes extents, ChannelCounts counts, std::string_view layout) {
  const VolumeAxes in = volume_strides(extents, layout);
  extents.channels = counts.out;
  const VolumeAxes out = volume_strides(extents, layout);
  return {.frames = extents.frames,
          .pixels = extents.z * extents.y * extents.x,
          .in_strides = {in.frames, 1, in.channels},
          .out_strides = {out.frames, 1, out.channels}};
}

ColorMap rgb_to_ycbcr(DType dtype) {
  const double level = white_level(dtype) / 255;
  ColorMap map = {{{0, 0, 0, 16 * level}, {0, 0, 0, 128 * level}, {0, 0, 0, 128 * level}}};
  for (int c = 0; c < 3; ++c) {
    map.rows[0][c] = 219.0 / 255 * kLuma[c];
    map.rows[1][c] = 112.0 / 255 * ((c == 2) - kLuma[c]) / (1 - kLuma[2]);
    map.rows[2][c] = 112.0 / 255 * ((c == 0) - kLuma[c]) / (1 - kLuma[0]);
  }
  return map;
}

}  // namespace

ColorMap ColorMap::uniform(double factor, double offset) {
  return {{{factor, 0, 0, offset}, {0, factor, 0, offset}, {0, 0, factor, offset}}};
}

ColorMap ColorMap::contrast(double factor, double center) {
  return uniform(factor, center * (1 - factor));
}

ColorMap ColorMap::swap_red_and_blue() { return {{{0, 0, 1, 0}, {0, 1, 0, 0}, {1, 0, 0, 0}}}; }

ColorMap ColorMap::operator*(const ColorMap& first) const {
  ColorMap product = {};
  for (int i = 0; i < 3; ++i) {
    product.rows[i][3] = rows[i][3];
    for (int j = 0; j < 4; ++j) {
      for (int k = 0; k < 3; ++k) product.rows[i][j] += rows[i][k] * first.rows[k][j];
    }
  }
  return product;
}

ColorMap ColorMap::inverse() const {
  const auto cofactor = [&](int i, int j) {
    const auto at = [&](int down, int right) { return rows[(i + down) % 3][(j + right) % 3]; };
    return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
  };
  double determinant = 0;
  for (int j = 0; j < 3; ++j) determinant += rows[0][j] * cofactor(0, j);
  ColorMap result = {};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      result.rows[i][j] = cofactor(j, i) / determinant;
      result.rows[i][3] -= result.rows[i][j] * rows[j][3];
    }
  }
  return result;
}

double white_level(DType dtype) {
  if (is_floating(dtype)) return 1;
  return visit_dtype(dtype,
                     [](auto zero) { return convert<double>(convert<decltype(zero)>(HUGE_VAL)); });
}

double middle_level(DType dtype) {
  return is_floating(dtype) ? 0.5 : std::ceil(white_level(dtype) / 2);
}

ColorMap from_rgb(const std::string& space, DType dtype) {
  if (space == "gray") return {{{kLuma[0], kLuma[1], kLuma[2]}}};
  if (space == "ycbcr") return rgb_to_ycbcr(dtype);
  return space == "bgr" ? ColorMap::swap_red_and_blue() : ColorMap::uniform(1);
}

ArgSpec factor_arg(const char* name, const char* doc, double default_value) {
  constexpr double kLargest = 1e6;
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = default_value,
          .per_sample = true,
          .min = -kLargest,
          .max = kLargest};
}

ArgSpec brightness_arg() {
  return factor_arg("brightness", "Multiplies all values: 0 gives black, and 1 no change.");
}

ArgSpec contrast_arg() {
  return factor_arg("contrast",
                    "Multiplies the distance from the middle level: 0 gives an even gray, and 1 no "
                    "change.");
}

void recolor_pixels(RunContext& ctx, ChannelCounts counts, const MapOfSample& map_of) {
  const Batch& input = ctx.input();
  has_depth(input) ? require_volumes(input) : require_images(input);
  std::string layout = input.layout();
  if (lacks_channels(layout) && counts.out != 1) layout += 'C';
  const SampleType type = {types_of(ctx).to, static_cast<int>(layout.size()), layout};
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    VolumeAxes extents = volume_extents(input.shape(i), input.layout());
    require_fit(extents.channels == counts.in, "the image has shape ", input.shape(i),
                " in layout '", input.layout(), "', expected ", counts.in,
                counts.in == 1 ? " channel" : " channels");
    extents.channels = counts.out;
    return volume_shape(extents, layout);
  });
  recolor_into(ctx, input, output, counts, map_of);
}

void recolor_into(RunContext& ctx, const Batch& input, const Batch& output, ChannelCounts counts,
                  const MapOfSample& map_of) {
  const std::string& layout = output.layout();
  const RecolorFormat format = {
      {input.dtype(), output.dtype()}, counts, lacks_channels(layout) || layout.back() == 'C'};
  std::vector<Recolor> samples(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    const ColorMap map = map_of(i);
    if (output.elements(i) == 0) return;
    Recolor& sample = samples[i] =
        format.interleaved ? interleaved(input.elements(i), counts)
                           : planar(volume_extents(input.shape(i), layout), counts, layout);
    sample.in = input.data(i);
    sample.out = output.data(i);
    for (int c = 0; c < 3; ++c) std::ranges::copy(map.rows[c], sample.matrix[c]);
  });
  if (ctx.on_gpu()) return recolor_on_stream(samples, format, ctx.work());
  ctx.for_each_sample_in_parallel([&](int64_t i) { recolor_on_host(samples[i], format); });
}

}  // namespace feedline
