#include "ops/image/resizing.h"

#include "op/common_args.h"
#include "ops/image/filter_choice.h"
#include "ops/image/resample.h"

namespace feedline {
namespace {

// Pillow resizes the rows first, unless the image is this many times higher than wide.
constexpr int64_t kVeryTall = 100;

AxisMap map_of(const AxisResize& axis, const FilterChoice& filters) {
  const double step = static_cast<double>(axis.end - axis.start) / axis.size;
  AxisMap map = {.start = axis.start,
                 .step = step,
                 .stretch = filters.stretch_for(step),
                 .size = static_cast<int32_t>(axis.size),
                 .filter = filters.filter_for(axis.start, step),
                 .reversed = axis.reversed};
  map.first =
      static_cast<int32_t>(std::clamp<double>(axis.start - map.support(), 0, axis.extent - 1));
  map.last = static_cast<int32_t>(
      std::clamp<double>(axis.end + map.support() + 1, map.first + 1, axis.extent));
  if (axis.kept) {
    map = map.part(axis.kept->start, axis.kept->size);
    map.reversed ^= axis.kept->flipped;
  }
  return map;
}

Passes passes_for(const Batch& input, int64_t sample, const ImageResize& resize,
                  const FilterChoice& filters) {
  const AxisMap y = map_of(resize.y, filters);
  const AxisMap x = map_of(resize.x, filters);
  const ImageAxes extents = extents_of(input, sample);
  const ImageAxes strides = strides_of(input, sample);
  const int64_t channels = input.layout().back() == 'C' ? extents.channels : 1;
  const int64_t corner =
      (resize.y.offset + y.first) * strides.y + (resize.x.offset + x.first) * channels;
  // Frames of which only a window was made lie closer together than whole ones.
  const int64_t plane_stride = input.layout() == "FHWC" ? strides.frames : extents.y * strides.y;
  const Pass source = {.in = input.data(sample) + corner * size_of(input.dtype()),
                       .out_strides = {plane_stride, strides.y},
                       .planes = extents.frames * extents.channels / channels,
                       .channels = static_cast<int32_t>(channels)};
  const bool tall =
      resize.y.extent > kVeryTall * resize.x.extent && resize.y.size < resize.y.extent;
  return passes_over(source, y, x, tall);
}

Batch as_recipe(const SampleType& type, const std::vector<Shape>& shapes, ResizeRecipe recipe) {
  std::vector<Batch::Sample> samples;
  samples.reserve(shapes.size());
  for (const Shape& shape : shapes) {
    samples.push_back({recipe.input.packed_data(), shape, shape.volume()});
  }
  Batch batch(type, std::move(samples), {}, recipe.input.buffer());
  batch.recipe = std::make_shared<ResizeRecipe>(std::move(recipe));
  return batch;
}

SampleType resized_type(const RunContext& ctx) {
  const Batch& input = ctx.input();
  require_images(input);
  return {ctx.args().dtype_or(input.dtype()), input.rank(), input.layout()};
}

// A function that gives a sample's shape, and stores its passes.
auto planner(const RunContext& ctx, const Geometry& geometry, std::vector<Passes>& samples) {
  return [&ctx, &geometry, &samples, filters_of = FilterChoices(ctx)](int64_t i) {
    const Batch& input = ctx.input();
    ImageAxes extents = extents_of(input, i);
    const ImageResize resize = extents.y * extents.x != 0 ? geometry(i, extents) : ImageResize();
    ctx.check_pixels(resize.y.size, resize.x.size);
    const FilterChoice filters = filters_of(i);
    if (input.elements(i) != 0) samples[i] = passes_for(input, i, resize, filters);
    extents.y = resize.y.kept ? resize.y.kept->size : resize.y.size;
    extents.x = resize.x.kept ? resize.x.kept->size : resize.x.size;
    return shape_of(extents, input.layout());
  };
}

}  // namespace

AxisMove AxisResize::move() const {
  const auto length = static_cast<double>(size);
  const double scale = length / (end - start);
  AxisMove whole = {scale, -(static_cast<double>(offset) + start) * scale};
  if (reversed) whole = whole.then({-1, length});
  return kept ? whole.then(kept->move()) : whole;
}

std::vector<ArgSpec> resizing_args() {
  return {filter_arg("interp_type",
                     "The filter. `nn` takes the nearest pixel, and `triangular` is `linear`. "
                     "`gaussian` is as wide as that, and weighs by exp(-4 * distance^2).",
                     "linear"),
          filter_arg("min_filter", "Replaces `interp_type` along an axis that shrinks."),
          filter_arg("mag_filter", "Replaces `interp_type` along an axis that does not shrink."),
          {.name = "antialias",
           .type = ArgType::kBool,
           .doc = "Widens the filter when shrinking, as Pillow does. It has no effect on `nn`.",
           .default_value = true},
          dtype_arg("The output's element type, by default the input's. Values are not rescaled.")};
}

Batch resize_recipe(RunContext& ctx, const Geometry& geometry) {
  const SampleType type = resized_type(ctx);
  std::vector<Passes> samples(ctx.size());
  const std::vector<Shape> shapes = ctx.shapes(type.rank, planner(ctx, geometry, samples));
  return as_recipe(type, shapes, {ctx.input(), std::move(samples)});
}

void resize_images(RunContext& ctx, const Geometry& geometry) {
  if (ctx.defers()) {
    ctx.add_output(resize_recipe(ctx, geometry));
    return ctx.count("fused_runs", 1);
  }
  const Batch& input = ctx.input();
  std::vector<Passes> samples(ctx.size());
  const Batch& output = ctx.add_output(resized_type(ctx), planner(ctx, geometry, samples));
  const DType dtype = output.dtype();
  for (int64_t i = 0; i < ctx.size(); ++i) samples[i][1].out = output.data(i);

  if (ctx.on_gpu()) {
    resample_on_stream(samples, input.dtype(), dtype, ctx.work());
  } else {
    ctx.for_each_sample_in_parallel(
        [&](int64_t i) { resample_on_host(samples[i], input.dtype(), dtype); });
  }
}

void add_resize_matrices(RunContext& ctx, const Geometry& geometry) {
  add_matrices(ctx, [&](int64_t i) {
    const ImageAxes extents = extents_of(ctx.input(), i);
    if (extents.y * extents.x == 0) return map_along_axes({}, {});
    const ImageResize resize = geometry(i, extents);
    return map_along_axes(resize.y.move(), resize.x.move());
  });
}

Demand resize_demand(const RunContext& ctx, Geometry geometry) {
  return [&ctx, geometry = std::move(geometry), filters_of = FilterChoices(ctx)](
             int64_t i, int64_t height, int64_t width) {
    const ImageResize resize = geometry(i, {.y = height, .x = width});
    const FilterChoice filters = filters_of(i);
    AxisMap y = map_of(resize.y, filters);
    AxisMap x = map_of(resize.x, filters);
    if (ctx.demand()) {
      const Rect part = ctx.demand()(i, y.size, x.size);
      y = y.part(part.y, part.height);
      x = x.part(part.x, part.width);
    }
    return Rect{resize.y.offset + y.first, resize.x.offset + x.first, y.last - y.first,
                x.last - x.first};
  };
}

}  // namespace feedline
