#include "ops/augment/arguments.h"

#include <numbers>
#include "op/common_args.h"

namespace feedline {

ArgSpec output_dtype_arg() {
  return dtype_arg(
      "The output's element type, by default the input's. Values are not rescaled; "
      "integers are rounded and saturated as by `cast`.");
}

TypePair types_of(const RunContext& ctx) {
  const DType input = ctx.input().dtype();
  return {input, ctx.args().dtype_or(input)};
}

FillValues::Place FillValues::add(std::span<const double> values, int64_t channels) {
  const int64_t count = std::ssize(values);
  require_fit(count == 1 || count == channels, "argument 'fill_value' has ", count,
              " values, expected 1 or one for each of the ", channels, " channels");
  const int64_t first = std::ssize(elements_) / size_of(dtype_);
  elements_.resize((first + count) * size_of(dtype_));
  for (int64_t c = 0; c < count; ++c) {
    Untyped<double>{dtype_}.store(elements_.data(), first + c, values[c]);
  }
  return {first, count == 1 ? 0 : 1};
}

SineAndCosine sine_and_cosine(double degrees) {
  int quarters = 0;
  const double radians = std::remquo(degrees, 90.0, &quarters) * std::numbers::pi / 180;
  SineAndCosine result = {std::sin(radians), std::cos(radians)};
  for (int i = 0; i < (quarters & 3); ++i) result = {result.cos, -result.sin};
  return result;
}

}  // namespace feedline
