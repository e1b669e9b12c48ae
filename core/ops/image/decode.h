// What the image decoders share: everything but the choice of a window.
#pragma once

#include <functional>

#include "op/run_context.h"

namespace feedline {

// With the input of files, the outputs, and the arguments that every decoder has.
Schema decoder_schema(const char* name, const char* doc, const char* output_doc);

// The part of an upright HWC image that the output shows. It lies inside the image and is not
// empty. It is called from several threads.
using ViewOf = std::function<Rect(int64_t sample, const Shape& image)>;

// Adds the images, which are whole if `view_of` is empty, and then the matrices.
void decode_images(RunContext& ctx, ViewOf view_of);

}  // namespace feedline
