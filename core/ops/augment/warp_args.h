// The arguments that the warps of images and of volumes have in common, and reading them.
#pragma once

#include "op/run_context.h"
#include "ops/augment/arguments.h"

namespace feedline {

// The argument `matrix`: the entries of a sample's matrix, each within the range of a float.
ArgSpec matrix_arg(const char* doc, size_t min_count, size_t max_count);
ArgSpec inverse_map_arg();

// Refuses a node that has both `matrix` and a second input, or neither.
void require_one_source_of_matrices(const GivenArgs& given);

// The values of `warping_args` for one batch.
struct WarpArgs {
  explicit WarpArgs(RunContext& ctx);

  // Tells a sample's `Warp` or `VolumeWarp` what lies outside the input. That is `fill_value`, or
  // else the repeated edge. An empty input has no edge, and gets zeros.
  template <class SampleWarp>
  void set_fill(SampleWarp& warp, int64_t sample, int64_t channels, bool is_input_empty) {
    warp.fills = fill_value || is_input_empty;
    if (!warp.fills) return;
    constexpr double kZero[] = {0};
    const auto place = fills.add(fill_value ? fill_value.list(sample) : kZero, channels);
    warp.first_fill = place.first;
    warp.fill_step = place.step;
  }

  TypePair types;
  bool linear;
  Numbers size;
  Numbers fill_value;
  FillValues fills;  // The values that `set_fill` has added so far.
};

}  // namespace feedline
