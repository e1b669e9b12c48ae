// The extents of one sample.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>

namespace feedline {

constexpr int kMaxRank = 8;

// Also serves for strides. A scalar has rank 0 and one element.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<int64_t> extents) : Shape(std::span(extents)) {}
  explicit Shape(std::span<const int64_t> extents);

  static Shape zeros(int rank);

  int rank() const { return rank_; }
  int64_t& operator[](int axis) { return extents_[axis]; }
  int64_t operator[](int axis) const { return extents_[axis]; }
  const int64_t* begin() const { return extents_.data(); }
  const int64_t* end() const { return extents_.data() + rank_; }
  void push_back(int64_t extent);

  // The product of the extents from `first` up to, not including, `last`. It refuses negative
  // extents, and sizes past 2^56, so that sums of them in bytes cannot overflow unnoticed.
  int64_t volume(int first, int last) const;
  int64_t volume() const { return volume(0, rank_); }

  bool operator==(const Shape& other) const { return std::ranges::equal(*this, other); }

 private:
  int rank_ = 0;
  std::array<int64_t, kMaxRank> extents_ = {};
};

std::ostream& operator<<(std::ostream& out, const Shape& shape);

// Row-major strides, in the unit of `element_size`.
Shape dense_strides(const Shape& shape, int64_t element_size);

}  // namespace feedline
