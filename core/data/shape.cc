#include "data/shape.h"

#include "base/error.h"

namespace feedline {

Shape::Shape(std::span<const int64_t> extents) {
  for (const int64_t extent : extents) push_back(extent);
}

Shape Shape::zeros(int rank) {
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(0);
  return shape;
}

void Shape::push_back(int64_t extent) {
  require(rank_ < kMaxRank, "a sample can have at most ", kMaxRank, " dimensions");
  extents_[rank_++] = extent;
}

int64_t Shape::volume(int first, int last) const {
  constexpr int64_t kLimit = int64_t{1} << 56;
  // Extents of 0 are left out of the product, so that an empty sample's strides fit the limit too.
  int64_t product = 1;
  bool empty = false;
  for (int axis = first; axis < last; ++axis) {
    empty = empty || extents_[axis] == 0;
    require(extents_[axis] >= 0, "the shape ", *this, " has a negative extent");
    const bool overflow =
        __builtin_mul_overflow(product, std::max<int64_t>(extents_[axis], 1), &product);
    require(!overflow && product <= kLimit, "the shape ", *this, " is too large");
  }
  return empty ? 0 : product;
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  return out << '(' << join(shape) << ')';
}

Shape dense_strides(const Shape& shape, int64_t element_size) {
  Shape strides = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    strides[axis] = shape.volume(axis + 1, shape.rank()) * element_size;
  }
  return strides;
}

}  // namespace feedline
