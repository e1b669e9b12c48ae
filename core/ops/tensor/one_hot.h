// What the host and device code of `one_hot` share.
#pragma once

#include <vector>

#include "data/element.h"
#include "device/work.h"
#include "ops/common/divisor.h"

namespace feedline::tensor {

// One sample. Its output has the axes (outer, class, inner), and its labels (outer, inner).
struct Encoding {
  const void* labels;
  void* out;
  int64_t count;  // Of the output's elements.
  Divisor classes;
  Divisor inner;
  uint64_t on;
  uint64_t off;

  // Fractions are dropped. -1 if the label is no class.
  FDL_HOST_DEVICE int64_t class_at(int64_t index, DType dtype) const {
    const auto label = load_as<double>(dtype, labels, index);
    const bool valid = label >= 0 && label < static_cast<double>(classes.value());
    return valid ? static_cast<int64_t>(label) : -1;
  }
};

void encode_on_stream(const std::vector<Encoding>& samples, DType labels, int element_size,
                      Work& work);

}  // namespace feedline::tensor
