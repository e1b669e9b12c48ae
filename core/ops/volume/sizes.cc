#include "ops/volume/sizes.h"

#include <algorithm>
#include <cmath>

#include "op/common_args.h"
#include "ops/volume/volume.h"

namespace feedline {
namespace {

// How many of an axis's extents a region may reach beyond either end. It bounds a filter's width.
constexpr double kFurthestReach = 10;

// An output of much less than a pixel would otherwise have to show a vast region.
constexpr double kLargestAdjustment = 10;

// Turns the wanted sizes, which are 0 where there is none, into those of the output.
void complete_sizes(std::vector<double>& sizes, const std::vector<double>& lengths,
                    const std::vector<double>& limits, const std::string& mode) {
  std::vector<double> scales;
  for (size_t k = 0; k < sizes.size(); ++k) {
    if (sizes[k] != 0) scales.push_back(sizes[k] / lengths[k]);
  }
  if (scales.empty()) scales = {1};
  if (mode == "not_larger" || mode == "not_smaller") {
    double scale = mode == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales);
    for (size_t k = 0; k < sizes.size(); ++k) {
      if (limits[k] != 0) scale = std::min(scale, limits[k] / lengths[k]);
    }
    for (size_t k = 0; k < sizes.size(); ++k) sizes[k] = lengths[k] * scale;
    return;
  }
  double mean = 1;  // The geometric one.
  for (const double scale : scales)
    mean *= std::pow(scale, 1.0 / static_cast<double>(scales.size()));
  for (size_t k = 0; k < sizes.size(); ++k) {
    if (sizes[k] == 0) sizes[k] = mode == "stretch" ? lengths[k] : lengths[k] * mean;
    if (limits[k] != 0) sizes[k] = std::min(sizes[k], limits[k]);
  }
}

// Ten times the float32 for 0.7 must count as 7, and not be cut down to 6.
double without_noise(double size) {
  const double half = std::rint(size * 2) / 2;
  return std::abs(size - half) <= std::min(size * 0x1p-23, 0.01) ? half : size;
}

std::vector<double> values_or(const Numbers& numbers, const char* name, int64_t sample, int count,
                              double otherwise) {
  if (numbers) return values_for_axes(numbers, name, sample, count);
  std::vector<double> values(count, otherwise);
  return values;
}

}  // namespace

AxisMove ResizedAxis::move() const {
  if (size == 0) return {};
  const auto length = static_cast<double>(size);
  const double scale = length / (end - start);
  AxisMove whole = {scale, -start * scale};
  if (reversed) whole = whole.then({-1, length});
  return kept ? whole.then(kept->move()) : whole;
}

void check_region(double start, double end, int64_t extent) {
  require(start != end, "'roi_start' and 'roi_end' span ", start, " to ", end,
          ", expected a region that is not empty");
  const auto whole = static_cast<double>(extent);
  const double reach = std::max(-std::min(start, end), std::max(start, end) - whole);
  require_fit(reach <= kFurthestReach * whole, "'roi_start' and 'roi_end' span ", start, " to ",
              end, " of an axis of ", extent, ", expected a region that reaches at most ",
              kFurthestReach, " times that far beyond it");
}

ExactSizing::ExactSizing(const RunContext& ctx)
    : scales_(ctx.numbers("scales")),
      sides_({ctx.numbers("resize_z"), ctx.numbers("resize_y"), ctx.numbers("resize_x")}),
      limit_(ctx.numbers("max_size")),
      roi_start_(ctx.numbers("roi_start")),
      roi_end_(ctx.numbers("roi_end")),
      alignment_(ctx.numbers("alignment")),
      mode_(ctx.args().string("mode")),
      rounding_(text_of(ctx.args(), "size_rounding")),
      roi_relative_(ctx.args().flag("roi_relative")),
      keeps_scale_(ctx.args().flag("subpixel_scale")) {
  for (const char* name : {"size", "sizes", "resize_shorter", "resize_longer"}) {
    if (Numbers given = ctx.numbers(name)) {
      size_ = std::move(given);
      size_name_ = name;
    }
  }
  if (size_name_ == std::string_view("resize_shorter")) mode_ = "not_smaller";
  if (size_name_ == std::string_view("resize_longer")) mode_ = "not_larger";
}

std::vector<double> ExactSizing::wanted_sizes(int64_t sample, const Shape& extents) const {
  const int count = extents.rank();
  if (size_) return values_for_axes(size_, size_name_, sample, count);
  if (scales_) {
    std::vector<double> sizes = values_for_axes(scales_, "scales", sample, count);
    for (int k = 0; k < count; ++k) sizes[k] *= static_cast<double>(extents[k]);
    return sizes;
  }
  std::vector<double> sizes;
  for (const Numbers& side : std::span(sides_).last(count)) {
    sizes.push_back(side ? side.number(sample) : 0);
  }
  return sizes;
}

std::vector<ResizedAxis> ExactSizing::regions(int64_t sample, const Shape& extents) const {
  const int count = extents.rank();
  const std::vector<double> starts = values_or(roi_start_, "roi_start", sample, count, 0);
  const std::vector<double> ends = values_or(roi_end_, "roi_end", sample, count, 1);
  std::vector<ResizedAxis> axes;
  for (int k = 0; k < count; ++k) {
    require_fit(extents[k] <= kMaxImageExtent, "an axis has the extent ", extents[k],
                ", expected at most ", kMaxImageExtent);
    const double unit = roi_relative_ || !roi_start_ ? static_cast<double>(extents[k]) : 1;
    const double start = starts[k] * unit;
    const double end = ends[k] * unit;
    check_region(start, end, extents[k]);
    axes.push_back(
        {.start = std::min(start, end), .end = std::max(start, end), .reversed = end < start});
  }
  return axes;
}

double ExactSizing::rounded(double size) const {
  if (rounding_ == "truncate") return std::floor(size);
  return rounding_ == "ceil" ? std::ceil(size) : std::round(size);
}

std::vector<ResizedAxis> ExactSizing::operator()(int64_t sample, const Shape& extents) const {
  const int count = extents.rank();
  std::vector<ResizedAxis> axes = regions(sample, extents);
  std::vector<double> sizes = wanted_sizes(sample, extents);
  std::vector<double> lengths(count);
  for (int k = 0; k < count; ++k) {
    lengths[k] = axes[k].end - axes[k].start;
    axes[k].reversed ^= sizes[k] < 0;
    sizes[k] = std::abs(sizes[k]);
  }
  complete_sizes(sizes, lengths, values_or(limit_, "max_size", sample, count, 0), mode_);

  const std::vector<double> alignments = values_or(alignment_, "alignment", sample, count, 0.5);
  for (int k = 0; k < count; ++k) {
    ResizedAxis& axis = axes[k];
    const double exact = without_noise(sizes[k]);
    const double size = std::max(rounded(exact), 1.0);
    require_fit(size <= kMaxImageExtent, "the output would have a side of ", size,
                ", expected at most ", kMaxImageExtent);
    axis.size = static_cast<int64_t>(size);
    if (!keeps_scale_ || size == exact) continue;
    const double growth = lengths[k] * (std::min(size / exact, kLargestAdjustment) - 1);
    const double before = axis.reversed ? 1 - alignments[k] : alignments[k];
    axis.start -= growth * before;
    axis.end += growth * (1 - before);
  }
  return axes;
}

}  // namespace feedline
