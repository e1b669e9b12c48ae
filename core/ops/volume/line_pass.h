// One filter applied to all the lines of one sample, for the CPU and the GPU.
#pragma once

#include <vector>

#include "data/dtype.h"
#include "device/work.h"
#include "ops/common/divisor.h"
#include "ops/volume/line_filter.h"

namespace feedline {

// It takes [outer, in_extent, inner] to [outer, out_extent, inner]. On both devices a sum starts as
// the first product, and takes the others in order.
struct LinePass {
  const std::byte* in;
  std::byte* out;
  DType from;
  DType to;
  int64_t outer;
  int64_t in_extent;
  Divisor out_extent;
  Divisor inner;
  int64_t first_taps;  // In the batch's table.

  FDL_HOST_DEVICE int64_t elements() const { return outer * out_extent.value() * inner.value(); }
};

// `Sum` is float or double. The tables are where the code runs.
template <class Sum>
void filter_lines_on_host(const LinePass& pass, const LineTaps* taps, const Sum* weights);

template <class Sum>
void filter_lines_on_stream(const std::vector<LinePass>& passes, const LineTaps* taps,
                            const Sum* weights, Work& work);

}  // namespace feedline
