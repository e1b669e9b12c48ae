#include "ops/readers/coco/masks.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"

namespace feedline::coco {
namespace {

// On the fine grid.
struct Point {
  int64_t x;
  int64_t y;
};

// A straight line as points of the fine grid, one for each step along its longer axis.
class Line {
 public:
  Line(Point from, Point to) : is_steep_(std::abs(to.x - from.x) < std::abs(to.y - from.y)) {
    if (is_steep_ ? from.y > to.y : from.x > to.x) std::swap(from, to);
    start_ = from;
    steps_ = is_steep_ ? to.y - from.y : to.x - from.x;
    slope_ = static_cast<double>(is_steep_ ? to.x - from.x : to.y - from.y) /
             static_cast<double>(std::max<int64_t>(steps_, 1));
  }

  int64_t steps() const { return steps_; }

  Point at(int64_t step) const {
    const auto across = [&](int64_t start) {
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): pycocotools rounds negative numbers so.
      return static_cast<int64_t>(start + slope_ * step + 0.5);
    };
    return is_steep_ ? Point{across(start_.x), start_.y + step}
                     : Point{start_.x + step, across(start_.y)};
  }

 private:
  bool is_steep_;
  Point start_ = {};
  int64_t steps_ = 0;
  double slope_ = 0;
};

// Adds the pixels at which the line crosses the middle of each column, numbered down the columns.
void add_crossings(const Line& line, int64_t height, int64_t width, std::vector<int64_t>& pixels) {
  constexpr int kMiddle = kFineness / 2;  // A column's middle lies between this point and the next.
  const auto [least, greatest] = std::minmax({line.at(0).x, line.at(line.steps()).x});
  for (int64_t x = std::max<int64_t>(least / kFineness, 0); x < width; ++x) {
    const int64_t middle = x * kFineness + kMiddle;
    if (middle >= greatest) return;
    if (middle < least) continue;
    const bool starts_left = line.at(0).x <= middle;
    const int64_t step = *std::ranges::partition_point(
        std::views::iota(int64_t{0}, line.steps() + 1),
        [&](int64_t each) { return (line.at(each).x <= middle) == starts_left; });
    const int64_t y = std::min(line.at(step - 1).y, line.at(step).y);
    pixels.push_back(x * height + std::clamp<int64_t>((y + kMiddle) / kFineness, 0, height));
  }
}

// Adds the pixels from `first` up to `end`, which are numbered down the columns.
void add_stripes(int64_t first, int64_t end, int64_t height, std::vector<Stripe>& stripes) {
  while (first < end) {
    const int64_t top = first % height;
    const int64_t count = std::min(end - first, height - top);
    stripes.push_back({static_cast<int32_t>(first / height), static_cast<int32_t>(top),
                       static_cast<int32_t>(top + count)});
    first += count;
  }
}

// A pixel is inside if an odd number of the edges cross its column above it.
void fill_polygon(const Annotations& all, Range polygon, int64_t height, int64_t width,
                  std::vector<Stripe>& stripes) {
  const auto point = [&](int64_t k) { return Point{all.fine_points[k], all.fine_points[k + 1]}; };
  std::vector<int64_t> crossings;
  for (int64_t k = polygon.first, before = polygon.end - 2; k < polygon.end; before = k, k += 2) {
    add_crossings({point(before), point(k)}, height, width, crossings);
  }
  std::ranges::sort(crossings);
  for (size_t k = 0; k + 1 < crossings.size(); k += 2) {
    add_stripes(crossings[k], crossings[k + 1], height, stripes);
  }
}

// Each letter, counted from '0', has five bits of a signed number, the lowest first, and a sixth
// that says whether more follow. From the fourth run on, the number is the difference from the run
// before last.
std::vector<int64_t> unpacked_runs(const std::deque<char>& text, Range range) {
  constexpr int kMostBits = 35;
  std::vector<int64_t> runs;
  int64_t number = 0;
  int bits = 0;
  for (int64_t k = range.first; k < range.end; ++k) {
    const int letter = text[k] - '0';
    const bool goes_on = (letter & 32) != 0;
    if (letter < 0 || letter > 63 || bits == kMostBits || (goes_on && k + 1 == range.end)) {
      fail(Status::kBadData, "a mask's \"counts\" are damaged at letter ", k - range.first);
    }
    number += int64_t{letter & 31} << bits;
    bits += 5;
    if (goes_on) continue;
    if ((letter & 16) != 0) number -= int64_t{1} << bits;
    if (runs.size() > 2) number += runs[runs.size() - 2];
    if (number < 0 || number > UINT32_MAX) {
      fail(Status::kBadData, "a mask's \"counts\" hold a run of ", number, " pixels");
    }
    runs.push_back(number);
    number = bits = 0;
  }
  return runs;
}

// They are outside and inside the mask in turn.
std::vector<int64_t> runs_of(const Annotations& all, const Object& object) {
  if (object.mask_kind == MaskKind::kPackedRuns) return unpacked_runs(all.packed_runs, object.mask);
  return {all.runs.begin() + object.mask.first, all.runs.begin() + object.mask.end};
}

// How many columns (axis 0) or rows (axis 1) of the image the polygon reaches over.
int64_t reach_of(const Annotations& all, Range polygon, int axis, int64_t extent) {
  int64_t first = extent;
  int64_t end = 0;
  for (int64_t k = polygon.first + axis; k < polygon.end; k += 2) {
    const int64_t pixel = all.fine_points[k] / kFineness;
    first = std::min(first, std::max<int64_t>(pixel, 0));
    end = std::max(end, std::min(pixel + 1, extent));
  }
  return std::max<int64_t>(end - first, 0);
}

}  // namespace

int64_t count_crossings(const Annotations& all, const Object& object, int32_t width) {
  if (object.mask_kind != MaskKind::kPolygons) return 0;
  const auto column = [&](int64_t k) {
    return std::clamp(all.fine_points[k] / kFineness, 0, width);
  };
  int64_t count = 0;
  for (int64_t polygon = object.mask.first; polygon < object.mask.end; ++polygon) {
    const auto [first, end] = all.polygons[polygon];
    for (int64_t k = first, before = end - 2; k < end; before = k, k += 2) {
      count += std::abs(column(k) - column(before));
    }
  }
  return count;
}

int64_t most_pixels(const Annotations& all, const Object& object, int32_t height, int32_t width) {
  if (object.mask_kind == MaskKind::kNone) return 0;
  int64_t count = 0;
  if (object.mask_kind == MaskKind::kPolygons) {
    for (int64_t k = object.mask.first; k < object.mask.end; ++k) {
      count += reach_of(all, all.polygons[k], 0, width) * reach_of(all, all.polygons[k], 1, height);
    }
    return count;
  }
  const std::vector<int64_t> runs = runs_of(all, object);
  for (size_t k = 1; k < runs.size(); k += 2) count += runs[k];
  return std::min(count, int64_t{height} * width);
}

std::vector<Stripe> stripes_of(const Annotations& all, const Object& object, int32_t height,
                               int32_t width) {
  std::vector<Stripe> stripes;
  const auto [first, end] = object.mask;
  if (object.mask_kind == MaskKind::kNone) return stripes;
  if (object.mask_kind == MaskKind::kPolygons) {
    for (int64_t k = first; k < end; ++k)
      fill_polygon(all, all.polygons[k], height, width, stripes);
    return stripes;
  }

  const auto [rows, columns] = object.mask_size;
  if ((rows != 0 || columns != 0) && (rows != height || columns != width)) {
    fail(Status::kBadData, "a mask has a height of ", rows, " and a width of ", columns,
         ", but its image has ", height, " and ", width);
  }
  const std::vector<int64_t> runs = runs_of(all, object);
  const int64_t pixels = int64_t{height} * width;
  int64_t done = 0;
  for (size_t k = 0; k < runs.size(); done += runs[k++]) {
    if (k % 2 == 1) add_stripes(done, std::min(done + runs[k], pixels), height, stripes);
  }
  if (done != pixels) {
    fail(Status::kBadData, "a mask's \"counts\" add up to ", done, " pixels, but its image has ",
         pixels);
  }
  return stripes;
}

}  // namespace feedline::coco
