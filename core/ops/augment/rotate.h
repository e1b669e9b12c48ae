// The canvas of `rotate`, which boxes that turn with an image need too.
#pragma once

#include "ops/augment/arguments.h"
#include "ops/augment/warping.h"

namespace feedline {

// Pillow's: each side gains or loses the same whole number of pixels at both ends.
Canvas canvas_around(Canvas image, SineAndCosine turn);

}  // namespace feedline
