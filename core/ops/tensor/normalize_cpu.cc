// `normalize` on the CPU.
#include <utility>

#include "base/avx2.h"
#include "data/element.h"
#include "ops/common/convert.h"
#include "ops/tensor/normalize.h"

namespace feedline::tensor {
namespace {

// Calls `task(begin, values)` with the sample as doubles, a cacheful at a time.
template <class Task>
void for_each_piece(const Grouped& sample, DType dtype, const Task& task) {
  constexpr int64_t kPiece = 1024;
  double values[kPiece];
  for (int64_t begin = 0; begin < sample.count; begin += kPiece) {
    const int64_t count = std::min(kPiece, sample.count - begin);
    const std::byte* in = static_cast<const std::byte*>(sample.in) + begin * size_of(dtype);
    convert_elements(in, dtype, count, values, DType::kFloat64);
    task(begin, std::span(values, count));
  }
}

// Takes a sample's elements as they lie in memory, and sums them in the order of Summation.
// Neighbouring elements go to neighbouring sums, so that the loops vectorize.
class Measurement {
 public:
  Measurement(const Grouped& sample, DType dtype)
      : order_(sample),
        lane_step_(sample.groups.has_last_axis() ? sample.num_groups : 1),
        group_step_(sample.groups.has_last_axis() ? 1 : order_.depth),
        pivots_(sample.num_groups),
        cursors_(sample.num_groups, Cursor{.left = size_of_part(0)}),
        linear_(sample.num_groups * order_.depth),
        square_(linear_.size()),
        moments_(sample.num_groups * order_.parts) {
    for (int64_t g = 0; g < sample.num_groups; ++g) {
      pivots_[g] = load_as<double>(dtype, sample.in, sample.groups.first_use_of(g));
    }
  }

  // The next members of one group.
  void add_to_group(int64_t group, const double* values, int64_t count) {
    const double pivot = pivots_[group];
    Cursor& cursor = cursors_[group];
    while (count > 0) {
      const int64_t length = std::min({count, int64_t{order_.depth - cursor.lane}, cursor.left});
      add(slot(group, cursor.lane), length, [&](int64_t k) { return values[k] - pivot; });
      cursor = advanced(cursor, length, group, 1);
      values += length;
      count -= length;
    }
  }

  // The next member of each of `count` groups, which have all had equally many.
  void add_to_groups(int64_t first, const double* values, int64_t count) {
    const double* pivots = &pivots_[first];
    const Cursor cursor = cursors_[first];
    add(slot(first, cursor.lane), count, [&](int64_t k) { return values[k] - pivots[k]; });
    std::fill_n(&cursors_[first], count, advanced(cursor, 1, first, count));
  }

  std::vector<Moments> take_moments() { return std::move(moments_); }

 private:
  // Where a group's next member belongs.
  struct Cursor {
    int part = 0;
    int lane = 0;
    int64_t left = 0;  // The members that the part still lacks.
  };

  int64_t slot(int64_t group, int lane) const { return group * group_step_ + lane * lane_step_; }

  int64_t size_of_part(int part) const {
    return std::min(order_.part_size, order_.group_size - part * order_.part_size);
  }

  template <class DifferenceAt>
  void add(int64_t first_slot, int64_t count, const DifferenceAt& difference_at) {
    double* __restrict linear = &linear_[first_slot];
    double* __restrict square = &square_[first_slot];
    for (int64_t k = 0; k < count; ++k) {
      const double difference = difference_at(k);
      linear[k] += difference;
      square[k] += difference * difference;
    }
  }

  // The cursor of `groups` groups from `first` on, after that many more members of each.
  Cursor advanced(Cursor cursor, int64_t members, int64_t first, int64_t groups) {
    if (members < cursor.left) {
      const auto lane = static_cast<int>(cursor.lane + members);
      return {cursor.part, lane == order_.depth ? 0 : lane, cursor.left - members};
    }
    for (int64_t g = first; g < first + groups; ++g) finish_part(g, cursor.part);
    return {cursor.part + 1, 0, size_of_part(cursor.part + 1)};
  }

  [[gnu::noinline]] void finish_part(int64_t group, int part) {
    moments_[group * order_.parts + part] =
        Moments::of(static_cast<double>(size_of_part(part)), pivots_[group],
                    {take_total(&linear_[slot(group, 0)]), take_total(&square_[slot(group, 0)])});
  }

  // It leaves the lanes at zero.
  double take_total(double* lanes) const {
    for (int left = order_.depth; left > 1; left = div_up(left, 2)) {
      double* upper = lanes + div_up(left, 2) * lane_step_;
      for (int lane = 0; lane < left / 2; ++lane) {
        lanes[lane * lane_step_] += std::exchange(upper[lane * lane_step_], 0);
      }
    }
    return std::exchange(lanes[0], 0);
  }

  Summation order_;
  int64_t lane_step_;
  int64_t group_step_;
  std::vector<double> pivots_;
  std::vector<Cursor> cursors_;
  std::vector<double> linear_;
  std::vector<double> square_;
  std::vector<Moments> moments_;
};

}  // namespace

std::vector<Moments> measure_on_host(const Grouped& sample, DType dtype) {
  Measurement measurement(sample, dtype);
  for_each_piece(sample, dtype, [&](int64_t begin, std::span<double> values) {
    const auto visit = [&](int64_t done, int64_t length, int64_t group) {
      sample.groups.has_last_axis() ? measurement.add_to_groups(group, &values[done], length)
                                    : measurement.add_to_group(group, &values[done], length);
    };
    with_avx2([&] { sample.groups.for_each_run(begin, std::ssize(values), visit); });
  });
  return measurement.take_moments();
}

void write_on_host(const Grouped& sample, const Normalization& rule, const Scaling* scalings) {
  for_each_piece(sample, rule.from, [&](int64_t begin, std::span<double> values) {
    const auto visit = [&, shift = rule.shift](int64_t done, int64_t length, int64_t g) {
      double* x = &values[done];
      const auto scale = [&](int64_t k, Scaling by) {
        x[k] = (x[k] - by.mean) * by.factor + shift;
      };
      if (sample.groups.has_last_axis()) {
        for (int64_t k = 0; k < length; ++k) scale(k, scalings[g + k]);
      } else {
        const Scaling only = scalings[g];
        for (int64_t k = 0; k < length; ++k) scale(k, only);
      }
    };
    sample.groups.for_each_run(begin, std::ssize(values), visit);
    std::byte* out = static_cast<std::byte*>(sample.out) + begin * size_of(rule.to);
    convert_elements(values.data(), DType::kFloat64, std::ssize(values), out, rule.to);
  });
}

}  // namespace feedline::tensor
