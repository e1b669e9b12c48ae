// What the augmentations' arguments have in common.
#pragma once

#include <span>
#include <vector>

#include "op/run_context.h"
#include "ops/augment/access.h"

namespace feedline {

ArgSpec output_dtype_arg();

// The input's type, and that of `output_dtype_arg`.
TypePair types_of(const RunContext& ctx);

// The values of `fill_value` for a whole batch, as elements of the output's type.
class FillValues {
 public:
  // Channel c of a sample takes element `first + c * step`.
  struct Place {
    int64_t first;
    int64_t step;
  };

  explicit FillValues(DType dtype) : dtype_(dtype) {}

  Place add(std::span<const double> values, int64_t channels);
  const std::vector<std::byte>& elements() const { return elements_; }

 private:
  DType dtype_;
  std::vector<std::byte> elements_;
};

struct SineAndCosine {
  double sin;
  double cos;
};

// Exact at right angles, and as accurate for a huge angle as for a small one.
SineAndCosine sine_and_cosine(double degrees);

}  // namespace feedline
