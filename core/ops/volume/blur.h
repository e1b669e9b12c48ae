// `gaussian_blur` for all but images: volumes, lines, and other layouts.
#pragma once

#include <functional>
#include <span>

#include "op/run_context.h"

namespace feedline {

// The weights from the centre outwards, for the values of `sigma` and `window_size` along an axis
// of this extent. They last until the next call.
using HalfWindow = std::function<std::span<const float>(double sigma, double size, int64_t extent)>;

// Adds the output, which is blurred along each axis but F and C.
void blur_tensors(RunContext& ctx, const HalfWindow& half_window);

}  // namespace feedline
