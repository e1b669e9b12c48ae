// What the host and device code of `cast` share.
#pragma once

#include "data/batch.h"
#include "device/work.h"

namespace feedline {

// Converts each sample that is not empty in `output`.
void cast_on_stream(const Batch& input, const Batch& output, Work& work);

}  // namespace feedline
