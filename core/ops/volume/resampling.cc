#include "ops/volume/resampling.h"

#include <algorithm>
#include <numeric>

#include "ops/common/axes.h"
#include "ops/image/filter_choice.h"
#include "ops/image/sizing.h"
#include "ops/volume/separable.h"
#include "ops/volume/volume.h"

namespace feedline {
namespace {

Shape extents_along(const Shape& axes, const Shape& shape) {
  Shape extents;
  for (const int64_t axis : axes) extents.push_back(shape[static_cast<int>(axis)]);
  return extents;
}

std::vector<ResizedAxis> resized_axes(const AxesGeometry& geometry, int64_t sample,
                                      const Shape& extents) {
  if (extents.volume() == 0) return std::vector<ResizedAxis>(extents.rank());
  return geometry(sample, extents);
}

LineFilter filter_of(int axis, int64_t extent, const ResizedAxis& resized,
                     const FilterChoice& choice) {
  const double length = resized.end - resized.start;
  const auto size = static_cast<double>(resized.size);
  const Filter kind = choice.filter_for(resized.start, length / size);
  const double stretch = choice.stretch_for(length / size);
  const double support = radius_of(kind) * stretch;
  const WindowAxis kept = resized.kept.value_or(WindowAxis{0, resized.size});
  LineFilter filter(axis, extent, filters::Border::kReplicate);
  std::vector<double> weights;
  for (int64_t k = 0; k < kept.size; ++k) {
    int64_t position = kept.start + (kept.flipped ? kept.size - 1 - k : k);
    if (resized.reversed) position = resized.size - 1 - position;
    // The division comes last, so that a centre on the edge of two elements is exact.
    const double centre = resized.start + (static_cast<double>(position) + 0.5) * length / size;
    if (kind == Filter::kNearest) {
      filter.add(static_cast<int64_t>(std::floor(centre)), std::array{1.0});
      continue;
    }
    const double first = std::ceil(centre - 0.5 - support);
    weights.resize(static_cast<size_t>(centre - 0.5 + support - first) + 1);
    for (size_t tap = 0; tap < weights.size(); ++tap) {
      weights[tap] = filter_at(kind, (first + static_cast<double>(tap) + 0.5 - centre) / stretch);
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= total;
    filter.add(static_cast<int64_t>(first), weights);
  }
  return filter;
}

// A weight takes far more memory and time than an element, so a long line could ask for a table
// many times as large as itself.
void check_table_size(const ResizedAxis& resized, const FilterChoice& choice) {
  constexpr int64_t kMostWeights = 1 << 26;
  const double step = (resized.end - resized.start) / static_cast<double>(resized.size);
  const Filter kind = choice.filter_for(resized.start, step);
  const auto taps = static_cast<int64_t>(2 * radius_of(kind) * choice.stretch_for(step)) + 1;
  const int64_t positions = resized.kept ? resized.kept->size : resized.size;
  require_fit(taps <= kMostWeights / positions, "an axis would have ", positions,
              " positions with up to ", taps, " weights each, and the limit is ", kMostWeights,
              " weights");
}

Shape spatial_axes(const Batch& volumes) {
  require_volumes(volumes);
  return axes_named("DHW", volumes.layout(), "layout");
}

}  // namespace

void resample_axes(RunContext& ctx, const Shape& axes, const AxesGeometry& geometry) {
  const Batch& input = ctx.input();
  std::vector<std::vector<ResizedAxis>> samples(ctx.size());
  const SampleType type = {ctx.args().dtype_or(input.dtype()), input.rank(), input.layout()};
  const FilterChoices choice_of(ctx);
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    Shape shape = input.shape(i);
    samples[i] = resized_axes(geometry, i, extents_along(axes, shape));
    for (int k = 0; k < axes.rank(); ++k) {
      const ResizedAxis& resized = samples[i][k];
      shape[static_cast<int>(axes[k])] = resized.kept ? resized.kept->size : resized.size;
    }
    check_pixels(ctx, shape, input.layout());
    if (shape.volume() == 0) return shape;
    for (const ResizedAxis& resized : samples[i]) check_table_size(resized, choice_of(i));
    return shape;
  });
  filter_axes(ctx, output, [&](int64_t i) {
    std::vector<LineFilter> filters;
    for (int k = 0; k < axes.rank(); ++k) {
      const auto axis = static_cast<int>(axes[k]);
      filters.push_back(filter_of(axis, input.shape(i)[axis], samples[i][k], choice_of(i)));
    }
    return filters;
  });
}

void resize_volumes(RunContext& ctx, const AxesGeometry& geometry) {
  resample_axes(ctx, spatial_axes(ctx.input()), geometry);
}

void add_resized_volume_matrices(RunContext& ctx, const AxesGeometry& geometry) {
  const Shape axes = spatial_axes(ctx.input());
  add_volume_matrices(ctx, [&](int64_t i) {
    const auto resized = resized_axes(geometry, i, extents_along(axes, ctx.input().shape(i)));
    return map_along_axes(resized[0].move(), resized[1].move(), resized[2].move());
  });
}

std::vector<ArgSpec> volume_sizing_args() {
  std::vector<ArgSpec> specs = sizing_args();
  for (const char* name : {"size", "max_size"}) {
    specs = with_depth(specs, name, "A volume's depth comes first.");
  }
  for (const char* name : {"roi_start", "roi_end"}) {
    specs = with_depth(specs, name, "For a volume it is (z, y, x).");
  }
  specs.push_back(
      size_arg("resize_z", "A volume's depth alone, in place of `size`.", -kMaxImageExtent));
  return specs;
}

void check_sizing_of_images(RunContext& ctx) {
  for (const char* name : {"size", "max_size", "roi_start", "roi_end"}) {
    refuse_values_for_depth(ctx, name);
  }
  warn_of_missing_depth(ctx, "resize_z");
}

}  // namespace feedline
