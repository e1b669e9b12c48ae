#include "ops/augment/warping.h"

#include <algorithm>
#include <limits>

#include "ops/augment/warp.h"
#include "ops/augment/warp_args.h"

namespace feedline {
namespace {

Canvas canvas_from(std::span<const double> size) {
  return {std::llround(size.front()), std::llround(size.back())};
}

// A map takes the centres of pixels, and the linear filter counts from centres too.
WarpAxis axis_for(const double* row, int64_t extent, bool linear) {
  return {row[0], row[1], (row[0] + row[1]) / 2 + row[2] - (linear ? 0.5 : 0), extent};
}

void warp_on_host(const Warp& sample, const std::byte* fills, bool linear, TypePair types) {
  visit_sampling(linear, types, [&](auto is_linear, auto from, auto to) {
    // By value and flattened, so that the stores cannot be taken to change the warper.
    visit_warper<is_linear>(sample, fills, from, to, [](auto warper) __attribute__((flatten)) {
      const ImageAxes& extents = warper.warp.extents;
      for (int64_t frame = 0; frame < extents.frames; ++frame) {
        for (int32_t y = 0; y < extents.y; ++y) {
          for (int32_t x = 0; x < extents.x; ++x) warper.make_pixel(frame, y, x);
        }
      }
    });
  });
}

}  // namespace

std::vector<ArgSpec> warping_args() {
  return {{.name = "size",
           .type = ArgType::kFloat,
           .doc = "The output's height and width, or one number for both; rounded to the nearest.",
           .per_sample = true,
           .max_count = 2,
           .min = 1,
           .max = kMaxImageExtent},
          {.name = "interp_type",
           .type = ArgType::kString,
           .doc = "`linear` blends four pixels. `nn` copies the nearest one, as a mask needs.",
           .default_value = "linear",
           .choices = {"nn", "linear"},
           .choice_prefix = "interp_"},
          {.name = "fill_value",
           .type = ArgType::kFloat,
           .doc = "What lies outside the input, converted to the output's type: a value for each "
                  "channel, or one for all. Without it the pixels at the edge repeat.",
           .per_sample = true,
           .max_count = kAnyCount},
          output_dtype_arg()};
}

bool in_range(const AffineMap& map) {
  return std::ranges::all_of(
      map, [](double entry) { return std::abs(entry) <= std::numeric_limits<float>::max(); });
}

AffineMap inverse_of(const AffineMap& map, const char* why) {
  const auto [a, b, c, d, e, f] = map;
  const double determinant = a * e - b * d;
  AffineMap inverse = {e, -b, b * f - e * c, -d, a, d * c - a * f};
  for (double& entry : inverse) entry /= determinant;
  if (!in_range(inverse)) {
    fail(Status::kInvalidArgument, "the matrix (", join(map),
         ") has no inverse, which it needs as ", why);
  }
  return inverse;
}

void warp_images(RunContext& ctx, const Warping& warping) {
  const Batch& input = ctx.input();
  require_images(input);
  const std::string& layout = input.layout();
  WarpArgs args(ctx);

  std::vector<Warp> samples(ctx.size());
  const Batch& output = ctx.add_output({args.types.to, input.rank(), layout}, [&](int64_t i) {
    const ImageAxes in = extents_of(input, i);
    const Canvas canvas =
        args.size ? canvas_from(args.size.list(i)) : warping.canvas(i, {in.y, in.x});
    ctx.check_pixels(canvas.height, canvas.width);
    const AffineMap map = warping.map(i, {in.y, in.x}, canvas);
    const ImageAxes out = {in.frames, canvas.height, canvas.width, in.channels};
    Warp warp = {.in = input.data(i),
                 .in_strides = strides_of(in, layout),
                 .out_strides = strides_of(out, layout),
                 .extents = out,
                 .y = axis_for(&map[3], in.y, args.linear),
                 .x = axis_for(&map[0], in.x, args.linear)};
    args.set_fill(warp, i, in.channels, input.elements(i) == 0);
    const Shape shape = shape_of(out, layout);
    if (shape.volume() != 0) samples[i] = warp;
    return shape;
  });
  for (int64_t i = 0; i < ctx.size(); ++i) samples[i].out = output.data(i);

  if (ctx.on_gpu()) {
    warp_on_stream(samples, args.fills.elements(), args.linear, args.types, ctx.work());
  } else {
    ctx.for_each_sample_in_parallel([&](int64_t i) {
      warp_on_host(samples[i], args.fills.elements().data(), args.linear, args.types);
    });
  }
  add_matrices(ctx, [&](int64_t i) {
    const ImageAxes in = extents_of(input, i);
    const ImageAxes out = extents_of(output, i);
    return inverse_of(warping.map(i, {in.y, in.x}, {out.y, out.x}),
                      "argument 'return_matrix' is true");
  });
}

}  // namespace feedline
