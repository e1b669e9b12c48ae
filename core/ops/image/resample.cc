#include "ops/image/resample.h"

#include <memory>

#include "base/error.h"
#include "ops/image/image.h"

namespace feedline {
namespace {

// Row `y` of the output, before rounding, from the plane at `in`.
template <class T>
void sum_row(const Pass& pass, const AxisTable<double>& table, const T* in, int64_t y,
             std::vector<double>& sums) {
  const auto add = [&](int64_t pixel, const T* from, int64_t stride, double* to, int64_t count) {
    const Taps taps = table.taps(pixel);
    for (int64_t k = 0; k < taps.count; ++k) {
      const T* tap = from + (taps.first + k) * stride;
      const double weight = table.weights(pixel)[k];
      for (int64_t i = 0; i < count; ++i) to[i] += convert<double>(tap[i]) * weight;
    }
  };
  sums.assign(pass.row_elements(), 0.0);
  if (pass.vertical) return add(y, in, pass.in_strides.row, sums.data(), pass.row_elements());
  for (int64_t x = 0; x < pass.columns; ++x) {
    add(x, in + y * pass.in_strides.row, pass.channels, &sums[x * pass.channels], pass.channels);
  }
}

void run_on_doubles(const Pass& pass, DType from, DType to) {
  const AxisTable<double> table(pass.map);
  std::vector<double> sums;
  for (int64_t plane = 0; plane < pass.planes; ++plane) {
    for (int64_t y = 0; y < pass.rows; ++y) {
      visit_dtype(from, [&]<class T>(T) {
        const T* in = reinterpret_cast<const T*>(pass.in) + plane * pass.in_strides.plane;
        sum_row(pass, table, in, y, sums);
      });
      visit_dtype(to, [&]<class T>(T) {
        T* out = reinterpret_cast<T*>(pass.out) + plane * pass.out_strides.plane;
        std::ranges::transform(sums, out + y * pass.out_strides.row, element_from_sum<T>);
      });
    }
  }
}

Pass pass_after(const Pass& before, const AxisMap& map, bool vertical) {
  Pass pass = before;
  pass.map = map;
  pass.vertical = vertical;
  (vertical ? pass.rows : pass.columns) = map.size;
  require_fit(int64_t{pass.columns} * pass.channels <= kMaxImageExtent, "a row has ", pass.columns,
              " pixels of ", pass.channels, " channels, expected at most ", kMaxImageExtent,
              " values");
  pass.in_strides = before.out_strides;
  pass.out_strides = {Shape{pass.rows, pass.row_elements()}.volume(), pass.row_elements()};
  Shape{pass.planes, pass.out_strides.plane}.volume();  // Refuses a size that would overflow.
  return pass;
}

}  // namespace

Passes passes_over(Pass source, const AxisMap& y, const AxisMap& x, bool vertical_first) {
  source.rows = y.last - y.first;
  source.columns = x.last - x.first;
  const Pass first = pass_after(source, vertical_first ? y : x, vertical_first);
  return {first, pass_after(first, vertical_first ? x : y, !vertical_first)};
}

Passes part_of(const Passes& whole, const Rect& part, bool flip_y, bool flip_x, DType from) {
  const bool vertical_first = whole[0].vertical;
  const AxisMap& all_y = whole[vertical_first ? 0 : 1].map;
  const AxisMap& all_x = whole[vertical_first ? 1 : 0].map;
  AxisMap y = all_y.part(part.y, part.height);
  AxisMap x = all_x.part(part.x, part.width);
  y.reversed ^= flip_y;
  x.reversed ^= flip_x;
  Pass source = whole[0];
  source.out_strides = source.in_strides;
  source.in += size_of(from) * ((y.first - all_y.first) * source.in_strides.row +
                                int64_t{x.first - all_x.first} * source.channels);
  return passes_over(source, y, x, vertical_first);
}

void resample_on_host(Passes passes, DType from, DType to) {
  if (passes[0].planes == 0) return;
  const auto between =
      std::make_unique_for_overwrite<std::byte[]>(passes[0].elements() * size_of(to));
  passes[1].in = passes[0].out = between.get();
  if (is_fixed_point(from, to)) {
    for (const Pass& pass : passes) resample_bytes_on_host(pass);
  } else {
    run_on_doubles(passes[0], from, to);
    run_on_doubles(passes[1], to, to);
  }
}

}  // namespace feedline
