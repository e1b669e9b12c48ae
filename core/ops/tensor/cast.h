// Converting whole batches, for `cast` and for operators that convert their inputs.
#pragma once

#include "data/batch.h"
#include "device/work.h"

namespace feedline {

class RunContext;

// The type that holds the values of both, by the rules in docs/tensors.md.
DType promoted(DType a, DType b);

// A batch with the model's shapes and device but another type, which lasts as long as the work.
Batch scratch_like(RunContext& ctx, const Batch& model, DType dtype);

// Both have the same shapes and device.
void cast_into(RunContext& ctx, const Batch& input, const Batch& output);

// The input itself if it has that type, and otherwise a converted copy on its device.
Batch converted(RunContext& ctx, const Batch& input, DType dtype);

// Converts each sample that is not empty in `output`.
void cast_on_stream(const Batch& input, const Batch& output, Work& work);

}  // namespace feedline
