// `water`, `sphere`, `jitter` and `grid_mask`: a fixed rule says where each pixel comes from.
#include <numbers>

#include "ops/common/mistakes.h"
#include "ops/filters/sampling.h"
#include "ops/image/image.h"

namespace feedline::filters {
namespace {

// The limit for amplitudes, frequencies and phases, so that no product of them overflows.
constexpr double kLargestNumber = kMaxImageExtent;

ArgSpec number_arg(const char* name, const char* doc, double default_value,
                   bool per_sample = false) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = default_value,
          .per_sample = per_sample,
          .min = -kLargestNumber,
          .max = kLargestNumber};
}

Schema distortion_schema(const char* name, const char* doc, const char* interp_doc,
                         const char* fill_doc) {
  return Schema(name, doc)
      .input(image_input())
      .output({.name = "images", .doc = "The same shapes, type and layout."})
      .arg({.name = "mask",
            .type = ArgType::kInt,
            .doc = "0 leaves the sample as it is.",
            .default_value = 1,
            .per_sample = true,
            .min = 0,
            .max = 1})
      .arg({.name = "interp_type",
            .type = ArgType::kString,
            .doc = interp_doc,
            .default_value = "nn",
            .choices = {"nn", "linear"},
            .choice_prefix = "interp_"})
      .arg({.name = "fill_value", .type = ArgType::kFloat, .doc = fill_doc, .default_value = 0.0});
}

constexpr const char* kInterpDoc = "`nn` copies the nearest pixel, and `linear` blends four.";
constexpr const char* kFillDoc = "What lies outside the input.";

// All frames of a sample are treated alike.
using MappingOf = std::function<Mapping(int64_t sample, const Planes& input)>;

void distort(RunContext& ctx, Sampling sampling, const MappingOf& mapping_of) {
  std::vector<Mapping> mappings(ctx.size());
  sampling.size = [&](int64_t i, const Planes& input) {
    mappings[i] = mapping_of(i, input);
    return Size{input.height, input.width};
  };
  sampling.mapping = [&](int64_t i, int64_t, const Planes&) { return mappings[i]; };
  sample_images(ctx, sampling);
}

void distort_unless_masked(RunContext& ctx, const Sampling& sampling, const MappingOf& mapping_of) {
  const Numbers mask = ctx.numbers("mask");
  distort(ctx, sampling, [&](int64_t i, const Planes& input) {
    return mask.flag(i) ? mapping_of(i, input) : Mapping();
  });
}

Sampling sampling_from_args(const RunContext& ctx) {
  warn_if_lost_in(ctx, "fill_value", ctx.input().dtype());
  return {.interpolation = interpolation_named(ctx.args().string("interp_type")),
          .fill_value = ctx.numbers("fill_value")};
}

// The shifts along `axis`, which is "x" or "y", for the first `count` places along the other.
std::vector<float> wave(const Args& args, const std::string& axis, int32_t count) {
  const double amplitude = args.floats("ampl_" + axis)[0];
  const double frequency = args.floats("freq_" + axis)[0];
  const double phase = args.floats("phase_" + axis)[0];
  const bool is_sine = axis == "x";
  std::vector<float> shifts(count);
  for (int32_t k = 0; k < count; ++k) {
    const double angle = frequency * k + phase;
    shifts[k] = static_cast<float>(amplitude * (is_sine ? std::sin(angle) : std::cos(angle)));
  }
  return shifts;
}

void run_water(RunContext& ctx) {
  const Batch& input = ctx.input();
  const SpatialAxes axes(input.type());
  int32_t height = 1;
  int32_t width = 1;
  ctx.for_each_sample([&](int64_t i) {
    if (input.elements(i) == 0) return;
    const Planes planes = axes.planes_of(input.shape(i));
    height = std::max(height, planes.height);
    width = std::max(width, planes.width);
  });
  const std::vector<float> xs = wave(ctx.args(), "x", height);
  const std::vector<float> ys = wave(ctx.args(), "y", width);
  const Mapping waves = {
      .kind = Mapping::Kind::kWaves, .xs = ctx.readable(xs), .ys = ctx.readable(ys)};
  distort_unless_masked(ctx, sampling_from_args(ctx),
                        [&](int64_t, const Planes&) { return waves; });
}

constexpr double kUsualFrequency = 2 * std::numbers::pi / 128;

const Registration kWater(
    distortion_schema("water",
                      "Makes images ripple. The pixel in column x and row y comes from "
                      "(x + ampl_x * sin(freq_x * y + phase_x), y + ampl_y * cos(freq_y * x + "
                      "phase_y)), where (0, 0) is the corner of the first pixel.",
                      kInterpDoc, kFillDoc)
        .arg(number_arg("ampl_x", "How far rows move sideways, in pixels.", 10))
        .arg(number_arg("ampl_y", "How far columns move up and down, in pixels.", 10))
        .arg(number_arg("freq_x", "The radians from one row to the next.", kUsualFrequency))
        .arg(number_arg("freq_y", "The radians from one column to the next.", kUsualFrequency))
        .arg(number_arg("phase_x", "The radians at the first row.", 0))
        .arg(number_arg("phase_y", "The radians at the first column.", 0))
        .cpu_and_gpu(run_water));

void run_sphere(RunContext& ctx) {
  distort_unless_masked(ctx, sampling_from_args(ctx), [](int64_t, const Planes& input) {
    const int32_t radius = std::max({input.height, input.width, 2}) / 2;
    return Mapping{.kind = Mapping::Kind::kSphere,
                   .amount = 1.0 / radius,
                   .size = {static_cast<double>(input.width), static_cast<double>(input.height)}};
  });
}

const Registration kSphere(
    distortion_schema("sphere",
                      "Makes images bulge. A pixel at distance r from the centre comes from "
                      "distance r * r / R, where R is half the longer side, rounded down.",
                      kInterpDoc, kFillDoc)
        .cpu_and_gpu(run_sphere));

void run_jitter(RunContext& ctx) {
  const auto count = static_cast<double>(ctx.args().integer("nDegree"));
  distort_unless_masked(ctx, {.border = Border::kReplicate}, [&](int64_t i, const Planes&) {
    return Mapping{.kind = Mapping::Kind::kJitter, .amount = count, .random = ctx.random(i)};
  });
}

void check_jitter_args(const GivenArgs& given) {
  given.warn_if_given("interp_type", "as pixels move by whole steps");
  given.warn_if_given("fill_value", "as the pixels at the edge repeat");
}

const Registration kJitter(
    distortion_schema("jitter",
                      "Replaces each pixel by a random one near it, the same in all frames. The "
                      "pixels at the edge repeat.",
                      "It has no effect, as pixels move by whole steps.",
                      "It has no effect, as the pixels at the edge repeat.")
        .arg({.name = "nDegree",
              .type = ArgType::kInt,
              .doc = "How many shifts are possible along each axis. The least is minus half of "
                     "this, rounded down: 2 gives -1 or 0, and 3 gives -1, 0 or 1.",
              .default_value = 2,
              .min = 1,
              .max = kMaxImageExtent})
        .random()
        .check(check_jitter_args)
        .cpu_and_gpu(run_jitter));

void run_grid_mask(RunContext& ctx) {
  const Numbers tiles = ctx.numbers("tile");
  const Numbers ratio = ctx.numbers("ratio");
  const Numbers angle = ctx.numbers("angle");
  const Numbers shift_x = ctx.numbers("shift_x");
  const Numbers shift_y = ctx.numbers("shift_y");
  distort(ctx, {}, [&](int64_t i, const Planes&) {
    const double tile = tiles.number(i);
    const double cos = std::cos(angle.number(i)) / tile;
    const double sin = std::sin(angle.number(i)) / tile;
    // Pixels that lie exactly on a square's side must all fall the same way, whatever the rounding.
    constexpr double kNudge = 1e-6;
    const auto start = [&](double shift) { return (kNudge - std::fmod(shift, tile)) / tile; };
    return Mapping{
        .kind = Mapping::Kind::kGrid,
        .amount = ratio.number(i),
        .matrix = {cos, -sin, start(shift_x.number(i)), sin, cos, start(shift_y.number(i))}};
  });
}

const Registration kGridMask(
    Schema("grid_mask", "Sets a regular grid of squares to 0, as in GridMask (Chen et al., 2020).")
        .input(image_input())
        .output({.name = "images", .doc = "The same shapes, type and layout."})
        .arg({.name = "tile",
              .type = ArgType::kInt,
              .doc = "The distance from the start of one square to that of the next, in pixels.",
              .default_value = 100,
              .per_sample = true,
              .min = 1,
              .max = kMaxImageExtent})
        .arg({.name = "ratio",
              .type = ArgType::kFloat,
              .doc = "A square's side, as a share of `tile`.",
              .default_value = 0.5,
              .per_sample = true,
              .min = 0,
              .max = 1})
        .arg(number_arg("angle",
                        "Turns the grid counterclockwise about the first pixel, in radians.", 0,
                        true))
        .arg(number_arg("shift_x", "Moves the grid along its own rows, in pixels.", 0, true))
        .arg(number_arg("shift_y", "Moves the grid along its own columns, in pixels.", 0, true))
        .cpu_and_gpu(run_grid_mask));

}  // namespace
}  // namespace feedline::filters
