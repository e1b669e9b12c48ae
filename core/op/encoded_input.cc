#include "op/encoded_input.h"

#include "base/error.h"

namespace feedline {

InputSpec encoded_input() {
  return {.name = "encoded", .doc = "Whole files, as uint8.", .on_host = true};
}

void check_encoded(const Batch& files, const char* kind) {
  if (files.dtype() == DType::kUint8) return;
  fail(Status::kWrongType, "the input is ", files.dtype(), ", expected the bytes of ", kind,
       " files as uint8");
}

}  // namespace feedline
