// Reading a mask of any type a row at a time.
#pragma once

#include <span>
#include <vector>

#include "ops/common/convert.h"

namespace feedline::segmentation {

// For one sample in host memory, of rank 1 or more. Last axes of extent 1, such as a lone channel,
// do not count, so that the rows are long.
class MaskRows {
 public:
  MaskRows(const Batch& masks, int64_t sample) : dtype_(masks.dtype()), data_(masks.data(sample)) {
    const Shape& shape = masks.shape(sample);
    axis_ = shape.rank() - 1;
    while (axis_ > 0 && shape[axis_] == 1) --axis_;
    count_ = masks.elements(sample) == 0 ? 0 : shape.volume(0, axis_);
    row_.resize(count_ == 0 ? 0 : shape[axis_]);
  }

  int axis() const { return axis_; }  // That along which a row runs.
  int64_t count() const { return count_; }
  int64_t length() const { return std::ssize(row_); }

  // Valid until the next call.
  std::span<const double> operator[](int64_t index) {
    convert_elements(data_ + index * length() * size_of(dtype_), dtype_, length(), row_.data(),
                     DType::kFloat64);
    return row_;
  }

 private:
  DType dtype_;
  const std::byte* data_;
  int axis_ = 0;
  int64_t count_ = 0;
  std::vector<double> row_;
};

}  // namespace feedline::segmentation
