// `filter` and `laplacian`: weighted sums of the neighbours in images and volumes.
#include <array>

#include "ops/augment/arguments.h"
#include "ops/filters/correlation.h"
#include "ops/filters/steps.cuh"

namespace feedline::filters {
namespace {

constexpr int kMostAxes = 3;

// For depth, height and width. Fewer axes are the last ones.
using Triple = std::array<int32_t, kMostAxes>;

int64_t volume_of(const Triple& taps) { return int64_t{taps[0]} * taps[1] * taps[2]; }

Batch as_bytes_or_floats(RunContext& ctx) {
  const Batch& input = ctx.input();
  return input.dtype() == DType::kUint8 ? input : converted(ctx, input, DType::kFloat32);
}

// From the plane's input to its output, but for the types and the weights.
Correlation correlation_of(const Plane& plane, const Triple& taps, const Triple& anchor,
                           Border border) {
  return {.in = plane.in,
          .out = plane.out,
          .z = {plane.from.depth, taps[0], anchor[0]},
          .window = {{plane.from.height, taps[1], anchor[1]},
                     {plane.from.width, taps[2], anchor[2]},
                     plane.from.channels,
                     border},
          .height = plane.to.height,
          .rows = plane.to.depth * plane.to.height,
          .columns = plane.to.width * plane.to.channels};
}

// The value for each of the last `axes` axes, and `otherwise` for those before them.
std::array<double, kMostAxes> for_each_axis(std::span<const double> values, int axes,
                                            const char* argument, double otherwise) {
  require(values.size() == 1 || std::ssize(values) == axes, "argument '", argument, "' has ",
          values.size(), " values, expected 1 or one for each of the ", axes,
          " axes that are neither frames nor channels");
  std::array<double, kMostAxes> each = {otherwise, otherwise, otherwise};
  for (int k = 0; k < axes; ++k) each[kMostAxes - axes + k] = values[k % values.size()];
  return each;
}

constexpr int64_t kMostFilterWeights = 1 << 16;

struct Placement {
  Triple taps = {1, 1, 1};
  Triple anchor = {};
};

Placement place_filter(const Shape& shape, std::span<const double> anchor, bool is_valid_mode) {
  require(shape.volume() > 0 && shape.volume() <= kMostFilterWeights, "the filter has shape ",
          shape, ", expected from 1 to ", kMostFilterWeights, " weights");
  const auto anchors = for_each_axis(anchor, shape.rank(), "anchor", 0);
  Placement placement;
  std::copy(shape.begin(), shape.end(), placement.taps.end() - shape.rank());
  for (int k = 0; k < kMostAxes && !is_valid_mode; ++k) {
    require(anchors[k] < placement.taps[k], "argument 'anchor' is (", join(anchor),
            "), expected a place within the filter, whose shape is ", shape);
    placement.anchor[k] = anchors[k] < 0 ? placement.taps[k] / 2 : static_cast<int32_t>(anchors[k]);
  }
  return placement;
}

// The filter's rank says whether an input with no layout holds images or volumes.
SampleType with_layout_for(SampleType type, int filter_rank) {
  const std::string spatial = filter_rank == 2 ? "HW" : "DHW";
  for (const std::string& layout : {spatial, spatial + 'C', 'F' + spatial + 'C'}) {
    if (type.layout.empty() && std::ssize(layout) == type.rank) type.layout = layout;
  }
  return type;
}

void run_filter(RunContext& ctx) {
  const FrameValues filters(converted(ctx, ctx.input(1), DType::kFloat32));
  SampleType type = with_layout_for(ctx.input().type(), filters.rank());
  type.dtype = types_of(ctx).to;
  const SpatialAxes axes(type, 2, kMostAxes);
  require(filters.rank() == axes.count(), "the filter has rank ", filters.rank(), ", expected ",
          axes.count(), " for an input with layout ", type.layout);
  std::optional<FrameValues> fills;
  if (ctx.num_inputs() > 2) fills.emplace(ctx.input(2));
  const bool is_valid_mode = ctx.args().string("mode") == "valid";
  const Numbers anchor = ctx.numbers("anchor");

  const Batch input = as_bytes_or_floats(ctx);
  std::vector<Placement> placements(ctx.size());
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    Shape shape = input.shape(i);
    const int64_t frames = axes.planes_of(shape).frames;
    const Shape filter = filters.shape(i, frames, "filter");
    placements[i] = place_filter(filter, anchor.list(i), is_valid_mode);
    if (fills) {
      const Shape fill = fills->shape(i, frames, "fill_value");
      require(fill.volume() == 1, "input 'fill_value' has shape ", fill, ", expected one number");
    }
    for (int k = 0; is_valid_mode && k < axes.count(); ++k) {
      require_fit(filter[k] <= shape[axes.first() + k], "the input has shape ", input.shape(i),
                  ", expected room for the filter of shape ", filter, ", as 'mode' is valid");
      shape[axes.first() + k] -= filter[k] - 1;
    }
    return shape;
  });

  const Border border = border_named(ctx.args().string("border"));
  run_steps<Correlation>(ctx, axes, input, output, [&](const Plane& plane, auto& steps) {
    const int64_t i = plane.sample;
    const int64_t frame = plane.from.frame_of(plane.index);
    Correlation step = correlation_of(plane, placements[i].taps, placements[i].anchor, border);
    step.from = input.dtype();
    step.to = output.dtype();
    step.weights = reinterpret_cast<const float*>(filters.data(i, frame));
    if (fills) step.fill = load_as<float>(fills->batch().dtype(), fills->data(i, frame), 0);
    steps.add(step);
  });
}

void check_filter_args(const GivenArgs& given) {
  if (given.values.string("mode") == "valid") {
    given.warn_if_given("anchor", "when 'mode' is valid");
    given.warn_if_given("border", "when 'mode' is valid");
  }
  if (given.num_inputs > 2 && given.values.string("border") != "constant") {
    given.warnings.emplace_back("input 'fill_value' has no effect unless 'border' is constant");
  }
}

Schema filter_schema() {
  return Schema("filter",
                "Gives each pixel the weighted sum of its neighbours, in float32. The filter is "
                "not flipped, so this is a correlation.")
      .input({.name = "data",
              .doc = "Images, volumes or sequences of either, of any element type. Channels come "
                     "first or last, and are filtered alike."})
      .input({.name = "filter",
              .doc = "The weights, of rank 2 for images and 3 for volumes. They may be given per "
                     "frame."})
      .input({.name = "fill_value",
              .doc = "The number that a constant border holds, by default 0. It may be given per "
                     "frame.",
              .optional = true,
              .on_host = true})
      .output({.name = "data", .doc = "The sums, in the input's layout."})
      .arg({.name = "anchor",
            .type = ArgType::kInt,
            .doc = "The weight that lies over the output's pixel: an index for each of the "
                   "filter's axes, or one for all. -1 is half the extent, rounded down.",
            .default_value = -1,
            .per_sample = true,
            .max_count = kMostAxes,
            .min = -1,
            .max = kMostFilterWeights})
      .arg({.name = "border",
            .type = ArgType::kString,
            .doc = "What lies beyond the edges. `reflect_1001` mirrors the input, `reflect_101` "
                   "does so without repeating the edge, `wrap` tiles it, and `clamp` repeats the "
                   "edge.",
            .default_value = "reflect_101",
            .choices = {"reflect_101", "reflect_1001", "wrap", "clamp", "constant"}})
      .arg({.name = "mode",
            .type = ArgType::kString,
            .doc = "`same` keeps the size. `valid` keeps only the places where the whole filter "
                   "lies within the input.",
            .default_value = "same",
            .choices = {"same", "valid"}})
      .arg(output_dtype_arg())
      .check(check_filter_args)
      .cpu_and_gpu(run_filter);
}

const Registration kFilter(filter_schema());
const Registration kExperimentalFilter(as_experimental(filter_schema()));

constexpr int kLargestLaplacianWindow = 23;

// Up to here, one pass with all the weights beats a pass for each axis of each derivative.
constexpr int kMostDenseWeights = 49;

using Weights = std::vector<double>;

// A second derivative is the product of a window along each axis.
using Derivative = std::array<Weights, kMostAxes>;

// Smooths the weights with (1, 1) until there are `size` of them.
Weights widened(Weights weights, double size, const char* argument) {
  require(std::fmod(size, 2) == 1, "argument '", argument, "' is ", size,
          ", expected an odd number");
  while (static_cast<double>(weights.size()) < size) {
    weights.push_back(0);
    for (size_t k = weights.size() - 1; k > 0; --k) weights[k] += weights[k - 1];
  }
  return weights;
}

class LaplacianArgs {
 public:
  explicit LaplacianArgs(const RunContext& ctx)
      : window_(ctx.numbers("window_size")),
        smoothing_(ctx.numbers("smoothing_size")),
        scale_(ctx.numbers("scale")),
        normalizes_(ctx.args().flag("normalized_kernel")) {}

  std::vector<Derivative> derivatives(int64_t sample, int axes) const {
    const auto windows = for_each_axis(window_.list(sample), axes, "window_size", 1);
    const auto scales = for_each_axis(scale_.list(sample), axes, "scale", 1);
    std::vector<Derivative> all;
    for (int along = kMostAxes - axes; along < kMostAxes; ++along) {
      Derivative& derivative = all.emplace_back();
      derivative[along] = widened({1, -2, 1}, windows[along], "window_size");
      const auto sizes = for_each_axis(
          smoothing_ ? smoothing_.list(sample) : std::span<const double>(&windows[along], 1), axes,
          "smoothing_size", 1);
      int doublings = -2;
      for (int k = 0; k < kMostAxes; ++k) {
        if (k != along) derivative[k] = widened({1}, sizes[k], "smoothing_size");
        doublings += static_cast<int>(derivative[k].size()) - 1;
      }
      const double scale = normalizes_ ? std::ldexp(1.0, -doublings) : scales[along];
      for (double& weight : derivative[along]) weight *= scale;
    }
    return all;
  }

 private:
  Numbers window_;
  Numbers smoothing_;
  Numbers scale_;
  bool normalizes_;
};

// It reads what the pass before it wrote, unless that ended a term of the sum.
struct Pass {
  Triple taps;
  size_t first_weight;
  bool ends_term;
};

void append_dense(std::span<const Derivative> derivatives, const Triple& taps,
                  std::vector<float>& weights) {
  for (int32_t index = 0; index < volume_of(taps); ++index) {
    const Triple place = {index / taps[2] / taps[1], index / taps[2] % taps[1], index % taps[2]};
    double sum = 0;
    for (const Derivative& derivative : derivatives) {
      double product = 1;
      for (int k = 0; k < kMostAxes; ++k) {
        const int64_t own = place[k] - (taps[k] - std::ssize(derivative[k])) / 2;
        product *= own >= 0 && own < std::ssize(derivative[k]) ? derivative[k][own] : 0;
      }
      sum += product;
    }
    weights.push_back(static_cast<float>(sum));
  }
}

std::vector<Pass> passes_for(std::span<const Derivative> derivatives, std::vector<float>& weights) {
  Triple box = {1, 1, 1};
  for (const Derivative& derivative : derivatives) {
    for (int k = 0; k < kMostAxes; ++k) box[k] = std::max<int32_t>(box[k], derivative[k].size());
  }
  std::vector<Pass> passes;
  if (volume_of(box) <= kMostDenseWeights) {
    passes.push_back({box, weights.size(), true});
    append_dense(derivatives, box, weights);
    return passes;
  }
  for (const Derivative& derivative : derivatives) {
    for (int k = 0; k < kMostAxes; ++k) {
      if (derivative[k].size() == 1) continue;
      passes.push_back({{1, 1, 1}, weights.size(), false});
      passes.back().taps[k] = static_cast<int32_t>(derivative[k].size());
      weights.insert(weights.end(), derivative[k].begin(), derivative[k].end());
    }
    passes.back().ends_term = true;
  }
  return passes;
}

void add_passes(const Plane& plane, TypePair types, std::span<const Pass> passes,
                const float* weights, Steps<Correlation>& steps) {
  std::array<float*, kMostAxes> buffers = {};  // The sum, and what each term's first passes make.
  const float* sum = nullptr;
  int done = 0;  // Of this term's passes.
  for (const Pass& pass : passes) {
    const Triple middle = {pass.taps[0] / 2, pass.taps[1] / 2, pass.taps[2] / 2};
    Correlation step = correlation_of(plane, pass.taps, middle, Border::kReflect101);
    step.weights = weights + pass.first_weight;
    step.from = done == 0 ? types.from : DType::kFloat32;
    if (done != 0) step.in = reinterpret_cast<const std::byte*>(buffers[done]);
    if (pass.ends_term) step.addend = sum;
    done = pass.ends_term ? 0 : done + 1;
    step.to = types.to;
    if (&pass != &passes.back()) {
      if (buffers[done] == nullptr) buffers[done] = steps.scratch<float>(plane.to.elements());
      step.out = reinterpret_cast<std::byte*>(buffers[done]);
      step.to = DType::kFloat32;
    }
    sum = buffers[0];
    steps.add(step);
  }
}

void run_laplacian(RunContext& ctx) {
  const SpatialAxes axes(ctx.input().type(), 1, kMostAxes);
  const LaplacianArgs args(ctx);
  const Batch input = as_bytes_or_floats(ctx);
  const TypePair types = {input.dtype(), types_of(ctx).to};
  std::vector<float> weights;
  std::vector<std::vector<Pass>> passes(ctx.size());
  const Batch& output = ctx.add_output({types.to, input.rank(), input.layout()}, [&](int64_t i) {
    axes.planes_of(input.shape(i));
    passes[i] = passes_for(args.derivatives(i, axes.count()), weights);
    return input.shape(i);
  });
  if (output.total_bytes() == 0) return;
  const float* readable = ctx.readable(weights);
  run_steps<Correlation>(ctx, axes, input, output, [&](const Plane& plane, auto& steps) {
    add_passes(plane, types, passes[plane.sample], readable, steps);
  });
}

void check_laplacian_args(const GivenArgs& given) {
  require(!given.has("scale") || !given.values.flag("normalized_kernel"),
          "argument 'scale' cannot be given when 'normalized_kernel' is true");
}

const Registration kLaplacian(
    Schema("laplacian",
           "Adds up the second derivatives along all axes but frames and channels, in float32 and "
           "with Sobel's windows. Beyond its edges the input is mirrored, without repeating the "
           "edge.")
        .input({.name = "data",
                .doc = "Signals, images, volumes or sequences of them, of any element type. "
                       "Channels come first or last. A volume needs a layout, such as DHW.",
                .layouts = {"W", "HW", "HWC", "FHWC", "FDHWC"}})
        .output({.name = "data",
                 .doc = "The same shapes and layout. An unsigned type loses what is negative."})
        .arg({.name = "window_size",
              .type = ArgType::kInt,
              .doc = "The odd size of the derivative's window along each axis, or one for all.",
              .default_value = 3,
              .per_sample = true,
              .max_count = kMostAxes,
              .min = 3,
              .max = kLargestLaplacianWindow})
        .arg({.name = "smoothing_size",
              .type = ArgType::kInt,
              .doc = "The odd size of the window that smooths each axis in the derivatives along "
                     "the others, or one for all. By default, that derivative's `window_size`.",
              .per_sample = true,
              .max_count = kMostAxes,
              .min = 1,
              .max = kLargestLaplacianWindow})
        .arg({.name = "scale",
              .type = ArgType::kFloat,
              .doc = "A factor for the derivative along each axis, or one for all.",
              .default_value = 1.0,
              .per_sample = true,
              .max_count = kMostAxes})
        .arg({.name = "normalized_kernel",
              .type = ArgType::kBool,
              .doc = "Scales each derivative so that it is 2 for x * x, whatever the windows.",
              .default_value = false})
        .arg(output_dtype_arg())
        .check(check_laplacian_args)
        .cpu_and_gpu(run_laplacian));

}  // namespace
}  // namespace feedline::filters
