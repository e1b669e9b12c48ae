// Converting elements and whole batches to another type, as `cast` does.
#pragma once

#include <type_traits>

#include "data/batch.h"
#include "data/element.h"
#include "device/work.h"

namespace feedline {

class RunContext;

// The dtype whose elements are T.
template <class T>
DType dtype_of() {
  auto dtype = DType::kFloat64;
  while (!visit_dtype(dtype, [](auto zero) { return std::is_same_v<decltype(zero), T>; })) {
    dtype = dtype_from_code(static_cast<int>(dtype) - 1).value();
  }
  return dtype;
}

// The type that holds the values of both, by the rules in docs/tensors.md.
DType promoted(DType a, DType b);

// Adds an output with the model's shapes and layout.
const Batch& add_output_like(RunContext& ctx, const Batch& model, DType dtype);

// In host memory.
void convert_elements(const void* in, DType from, int64_t count, void* out, DType to);

// Both have the same shapes, and are where the operator runs.
void convert_into(RunContext& ctx, const Batch& input, const Batch& output);

// The input itself if it has that type, and otherwise a converted copy that lasts as long as the
// work.
Batch converted(RunContext& ctx, const Batch& input, DType dtype);

// Converts each sample that is not empty in `output`.
void convert_on_stream(const Batch& input, const Batch& output, Work& work);

}  // namespace feedline
