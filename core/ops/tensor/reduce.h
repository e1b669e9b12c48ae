// What the host and device code of `reductions.*` share. The groups, and the order in which each is
// added up on both devices, are those of `normalize`.
#pragma once

#include <limits>

#include "data/element.h"
#include "ops/tensor/normalize.h"

namespace feedline::tensor {

// A sample whose output is not empty. Its groups may be.
struct Reduced {
  Grouped grouped;
  int64_t group_size;
  int64_t part_size;
  int parts;
  int depth;
  const void* centres;  // What is taken from each element before it is squared, if anything.
  int64_t centre_step;  // 1 if each group has its own, or 0.
};

// A total is a double, or a 64-bit integer where the result must be exact.
struct Reduction {
  enum class Step : uint8_t { kAdd, kAddSquare, kMin, kMax };

  Step step;
  bool averages = false;
  bool takes_root = false;
  double ddof = 0;
  DType from = DType::kFloat64;
  DType total_type = DType::kFloat64;
  DType centre_type = DType::kFloat64;
  DType to = DType::kFloat64;

  template <class Total>
  FDL_HOST_DEVICE Total identity() const {
    using Limits = std::numeric_limits<Total>;
    if (step == Step::kMin) return Limits::has_infinity ? Limits::infinity() : Limits::max();
    if (step == Step::kMax) return Limits::has_infinity ? -Limits::infinity() : Limits::min();
    return 0;
  }

  FDL_HOST_DEVICE double centre_of(const Reduced& sample, int64_t group) const {
    if (sample.centres == nullptr) return 0;
    return load_as<double>(centre_type, sample.centres, group * sample.centre_step);
  }

  // What an element contributes.
  template <class Total>
  FDL_HOST_DEVICE Total term(Total element, double centre) const {
    if constexpr (std::is_floating_point_v<Total>) {
      if (step == Step::kAddSquare) return (element - centre) * (element - centre);
    }
    return element;
  }

  // NaN wins, and integers wrap around.
  template <class Total>
  FDL_HOST_DEVICE Total joined(Total a, Total b) const {
    if (step == Step::kMin) return b < a || b != b ? b : a;
    if (step == Step::kMax) return b > a || b != b ? b : a;
    if constexpr (std::is_floating_point_v<Total>) {
      return a + b;
    } else {
      return static_cast<Total>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
    }
  }

  template <class Total>
  FDL_HOST_DEVICE void store(const Reduced& sample, int64_t group, Total total) const {
    if constexpr (std::is_floating_point_v<Total>) {
      const auto count = static_cast<double>(sample.group_size);
      if (averages) total /= count > ddof ? count - ddof : 0;
      if (takes_root) total = std::sqrt(total);
    }
    visit_dtype(to, [&](auto zero) {
      static_cast<decltype(zero)*>(sample.grouped.out)[group] = convert<decltype(zero)>(total);
    });
  }
};

// Calls `visitor(Total{})` with the type of the reduction's totals.
template <class Visitor>
void visit_total(const Reduction& rule, const Visitor& visitor) {
  if (rule.total_type == DType::kInt64) return visitor(int64_t{});
  if (rule.total_type == DType::kUint64) return visitor(uint64_t{});
  visitor(double{});
}

void reduce_on_host(const Reduction& rule, const Reduced& sample);
void reduce_on_stream(const Reduction& rule, const std::vector<Reduced>& samples, Work& work);

}  // namespace feedline::tensor
