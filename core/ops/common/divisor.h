// Division by a number that is known before the loop.
#pragma once

#include <bit>
#include <cstdint>

#include "base/host_device.h"

namespace feedline {

// A GPU has no divide instruction, so below 2^31 this multiplies by a scaled reciprocal instead.
class Divisor {
 public:
  Divisor() = default;

  // `value` is at least 1.
  explicit Divisor(int64_t value) : value_(value) {
    if (value >= kLimit) return;
    shift_ = std::bit_width(static_cast<uint64_t>(value - 1));
    reciprocal_ = static_cast<uint32_t>((((int64_t{1} << shift_) - value) << 32) / value + 1);
  }

  FDL_HOST_DEVICE int64_t value() const { return value_; }

  // `number` is not negative.
  FDL_HOST_DEVICE int64_t quotient(int64_t number) const {
    if ((number | value_) >= kLimit) return wide_quotient(number, value_);
    const auto narrow = static_cast<uint32_t>(number);
    return (static_cast<uint32_t>(uint64_t{narrow} * reciprocal_ >> 32) + narrow) >> shift_;
  }
  FDL_HOST_DEVICE int64_t remainder(int64_t number) const {
    return number - quotient(number) * value_;
  }

 private:
  static constexpr int64_t kLimit = int64_t{1} << 31;

  // Out of line, as it would bloat every unrolled loop.
  [[gnu::noinline]] FDL_HOST_DEVICE static int64_t wide_quotient(int64_t number, int64_t value) {
    return number / value;
  }

  int64_t value_ = 1;
  uint32_t reciprocal_ = 1;
  uint32_t shift_ = 0;
};

}  // namespace feedline
