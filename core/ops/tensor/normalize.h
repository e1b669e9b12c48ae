// What the host and device code of `normalize` share.
//
// A group is the elements of a sample that have one mean and deviation: those that differ only
// along the reduced axes. All sums are in double precision, and in one order on both devices.
#pragma once

#include <cmath>
#include <vector>

#include "data/dtype.h"
#include "device/work.h"
#include "ops/common/broadcast.h"

namespace feedline::tensor {

// Of the differences from a pivot, one of the elements, so that a large mean does not cancel.
struct Sums {
  double linear;
  double square;
};

struct Moments {
  double count = 0;
  double mean = 0;
  double spread = 0;  // The sum of squared distances from the mean.

  FDL_HOST_DEVICE static Moments of(double count, double pivot, Sums sums) {
    const double offset = sums.linear / count;
    return {count, pivot + offset, sums.square - sums.linear * offset};
  }

  // `other` is not empty.
  FDL_HOST_DEVICE void merge(const Moments& other) {
    const double distance = other.mean - mean;
    const double share = other.count / (count + other.count);
    spread += other.spread + distance * (count * share) * distance;
    mean += distance * share;
    count += other.count;
  }
};

// A group's mean and deviation, where the caller gave them.
struct Given {
  double mean;
  double stddev;
};

// An element becomes (x - mean) * factor + shift.
struct Scaling {
  double mean;
  double factor;
};

struct Normalization {
  DType from;
  DType to;
  bool has_mean;
  bool has_stddev;
  bool across_batch;
  double ddof;
  double epsilon;
  double scale;
  double shift;

  FDL_HOST_DEVICE bool measures() const { return !has_mean || !has_stddev; }

  FDL_HOST_DEVICE Scaling scaling(const Moments& moments, Given given) const {
    const double mean = has_mean ? given.mean : moments.mean;
    const double distance = mean - moments.mean;
    const double spread = moments.spread + moments.count * distance * distance;
    double variance = moments.count > ddof ? spread / (moments.count - ddof) : 0;
    if (has_stddev) variance = given.stddev * given.stddev;
    return {mean, variance + epsilon <= 0 ? 0 : scale / std::sqrt(variance + epsilon)};
  }
};

// A sample that is not empty.
struct Grouped {
  const void* in;
  void* out;
  int64_t count;
  int64_t num_groups;
  int64_t first_group;  // Among those of the batch.
  Broadcast groups;     // From the shape whose reduced axes are 1.
  Broadcast members;    // From the shape whose other axes are 1.
};

// The order in which a sample's groups are summed. It suits the GPU, and the CPU follows it.
//
// A group is cut into parts. The members of a part are dealt in turn to `depth` lanes, each of
// which adds its own in order. Then the upper half of the lanes is added to the lower until one is
// left, and the parts are merged in order. All this follows from the sample's shape alone, so that
// its result does not depend on the batch.
struct Summation {
  static constexpr int64_t kMostLanes = 256;
  static constexpr int64_t kLeastPerLane = 8;
  static constexpr int64_t kMostParts = 64;

  explicit Summation(const Grouped& sample) : group_size(sample.count / sample.num_groups) {
    // Neighbouring threads read neighbouring elements, whether those are of one group or of
    // several.
    const int64_t side_by_side =
        sample.groups.has_last_axis() ? std::min<int64_t>(sample.num_groups, 32) : 1;
    depth =
        static_cast<int>(std::min(div_up(group_size, kLeastPerLane), kMostLanes / side_by_side));
    part_size = std::max(4 * kLeastPerLane * depth, div_up(group_size, kMostParts));
    parts = static_cast<int>(div_up(group_size, part_size));
  }

  int64_t group_size;
  int64_t part_size;
  int parts;
  int depth;
};

// The moments of each part of the first group, then of the second, and so on.
std::vector<Moments> measure_on_host(const Grouped& sample, DType dtype);

// There is a scaling for each of the sample's groups.
void write_on_host(const Grouped& sample, const Normalization& rule, const Scaling* scalings);

// `given` is empty, or has an entry for each of the batch's groups.
void normalize_on_stream(const Normalization& rule, const std::vector<Grouped>& samples,
                         const std::vector<Given>& given, Work& work);

}  // namespace feedline::tensor
