#include "ops/tensor/block.h"

#include <algorithm>
#include <cstring>

#include "base/avx2.h"
#include "data/words.h"

namespace feedline::tensor {
namespace {

// Steps through a plane, in elements.
struct Walk {
  int64_t count;
  int64_t in;
  int64_t out;
};

template <class Word>
void copy_line(const Word* __restrict in, Word* __restrict out, Walk walk) {
  if (walk.in == 1 && walk.out == 1) {
    std::memcpy(out, in, walk.count * sizeof(Word));
  } else if (walk.in == 3 && walk.out == 1) {  // One colour of interleaved pixels.
    with_avx2([=] {
      for (int64_t k = 0; k < walk.count; ++k) out[k] = in[3 * k];
    });
  } else {
    for (int64_t k = 0; k < walk.count; ++k) out[k * walk.out] = in[k * walk.in];
  }
}

// In strips, whose cache lines last until all of their elements have been used. The inner loop
// takes the rows if the columns are too few to be worth one.
template <class Word>
void copy_plane(const Word* in, Word* out, Walk rows, Walk columns) {
  constexpr int64_t kFew = 8;
  if (columns.count < kFew) std::swap(rows, columns);
  const int64_t step = std::max(std::abs(columns.in), columns.out);
  const int64_t strip = step == 1 ? columns.count : step < kFew ? 2048 : 64;
  for (int64_t x = 0; x < columns.count; x += strip) {
    const Walk line = {std::min(strip, columns.count - x), columns.in, columns.out};
    for (int64_t y = 0; y < rows.count; ++y) {
      copy_line(in + y * rows.in + x * line.in, out + y * rows.out + x * line.out, line);
    }
  }
}

template <class Word>
class HostCopy {
 public:
  HostCopy(const Block& block, const uint64_t* fill_table)
      : block_(block), fill_table_(fill_table), out_(reinterpret_cast<Word*>(block.out)) {}

  void run() const {
    const Word* in = reinterpret_cast<const Word*>(block_.in) + block_.offset;
    const int64_t count = block_.shape().volume();
    if (block_.gap == 0) return copy(0, in, 0, count);
    const int64_t run = block_.run;
    copy_plane(in, out_, {count / run, run, run + block_.gap}, {run, 1, 1});
  }

 private:
  // Writes the `count` elements from `at` on, which are one pass along the axis.
  void copy(int index, const Word* in, int64_t at, int64_t count) const {
    const Block::Axis& axis = block_.axes[index];
    const Walk walk = {axis.last - axis.first, axis.stride, count / axis.extent};
    pad(at, at + axis.first * walk.out);
    pad(at + axis.last * walk.out, at + count);
    if (walk.count == 0) return;
    at += axis.first * walk.out;
    if (index + 1 == block_.rank) return copy_line(in, out_ + at, walk);
    const Block::Axis& inner = block_.axes[index + 1];
    if (index + 2 == block_.rank && !inner.padded()) {
      return copy_plane(in, out_ + at, walk, {inner.extent, inner.stride, 1});
    }
    for (int64_t k = 0; k < walk.count; ++k) {
      copy(index + 1, in + k * walk.in, at + k * walk.out, walk.out);
    }
  }

  void pad(int64_t from, int64_t to) const {
    const Fill fill = block_.fill;
    if (fill.channels == 1) return std::fill(out_ + from, out_ + to, static_cast<Word>(fill.bits));
    for (int64_t k = from; k < to; ++k) out_[k] = static_cast<Word>(fill.at(k, fill_table_));
  }

  const Block& block_;
  const uint64_t* fill_table_;
  Word* out_;
};

}  // namespace

Block::Block(const std::byte* data, const Shape& shape) : in(data), rank(shape.rank()) {
  const Shape strides = dense_strides(shape, 1);
  for (int axis = 0; axis < rank; ++axis) axes[axis] = {shape[axis], strides[axis]};
}

Shape Block::shape() const {
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(axes[axis].extent);
  return shape;
}

void Block::window(int index, int64_t start, int64_t size) {
  Axis& axis = axes[index];
  axis.first = std::clamp<int64_t>(-start, 0, size);
  axis.last = std::clamp(axis.extent - start, axis.first, size);
  axis.extent = size;
  if (axis.first < axis.last) offset += std::max<int64_t>(start, 0) * axis.stride;
}

Block Block::simplified() const {
  Block simple = *this;
  simple.rank = 0;
  for (const Axis& axis : std::span(axes, rank)) {
    if (axis.first == axis.last) {
      simple.rank = 1;
      simple.offset = 0;
      simple.axes[0] = {.extent = shape().volume(), .last = 0};
      return simple;
    }
    if (axis.extent == 1) continue;
    Axis& outer = simple.axes[std::max(simple.rank - 1, 0)];
    if (simple.rank > 0 && !axis.padded() && outer.stride == axis.stride * axis.extent) {
      outer = {outer.extent * axis.extent, axis.stride, outer.first * axis.extent,
               outer.last * axis.extent};
    } else {
      simple.axes[simple.rank++] = axis;
    }
  }
  if (simple.rank == 0) simple.axes[simple.rank++] = {};
  return simple;
}

void copy_on_host(const Block& block, int element_size, const uint64_t* fill_table) {
  visit_word(element_size, [&]<class Word>(Word) { HostCopy<Word>(block, fill_table).run(); });
}

}  // namespace feedline::tensor
