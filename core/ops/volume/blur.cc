#include "ops/volume/blur.h"

#include "ops/image/image.h"
#include "ops/volume/separable.h"
#include "ops/volume/volume.h"

namespace feedline {
namespace {

Shape blurred_axes(const SampleType& type) {
  Shape axes;
  for (int axis = 0; axis < type.rank; ++axis) {
    const char letter = type.layout.empty() ? '*' : type.layout[axis];
    if (letter != 'F' && letter != 'C') axes.push_back(axis);
  }
  require(axes.rank() >= 1 && axes.rank() <= 3, "the input has rank ", type.rank, " and layout '",
          type.layout, "', expected one to three axes besides F and C");
  return axes;
}

LineFilter filter_of(int axis, int64_t extent, std::span<const float> half) {
  std::vector<double> window(half.rbegin(), half.rend());
  window.insert(window.end(), half.begin() + 1, half.end());
  LineFilter filter(axis, extent, filters::Border::kReflect101);
  for (int64_t at = 0; at < extent; ++at) filter.add(at + 1 - std::ssize(half), window);
  return filter;
}

}  // namespace

void blur_tensors(RunContext& ctx, const HalfWindow& half_window) {
  const Batch& input = ctx.input();
  const Shape axes = blurred_axes(input.type());
  const Numbers sigma = ctx.numbers("sigma");
  const Numbers size = ctx.numbers("window_size");
  const SampleType type = {ctx.args().dtype_or(input.dtype()), input.rank(), input.layout()};
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    for (const int64_t axis : axes) {
      require_fit(input.shape(i)[static_cast<int>(axis)] <= kMaxImageExtent, "the input has shape ",
                  input.shape(i), ", expected extents of at most ", kMaxImageExtent);
    }
    return input.shape(i);
  });
  filter_axes(ctx, output, [&](int64_t i) {
    const std::vector<double> sigmas = values_for_axes(sigma, "sigma", i, axes.rank());
    const std::vector<double> sizes = values_for_axes(size, "window_size", i, axes.rank());
    std::vector<LineFilter> filters;
    for (int k = 0; k < axes.rank(); ++k) {
      const auto axis = static_cast<int>(axes[k]);
      const int64_t extent = input.shape(i)[axis];
      filters.push_back(filter_of(axis, extent, half_window(sigmas[k], sizes[k], extent)));
    }
    return filters;
  });
}

}  // namespace feedline
