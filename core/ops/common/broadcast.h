// NumPy's broadcasting, as a map between the elements of a small shape and a large one.
#pragma once

#include <algorithm>
#include <optional>

#include "data/shape.h"
#include "ops/common/divisor.h"

namespace feedline {

// The shape that both broadcast to, if there is one.
std::optional<Shape> broadcast_shape(const Shape& a, const Shape& b);

class Broadcast {
 public:
  // Of a scalar.
  Broadcast() = default;

  // `small` broadcasts to `large`, which is not empty.
  Broadcast(const Shape& small, const Shape& large);

  // After how many of the large shape's elements the small one's repeat.
  int64_t period() const {
    return size_ == 0 ? 1 : groups_[size_ - 1].inner.value() * groups_[size_ - 1].count.value();
  }

  // Whether neighbours in the large shape are neighbours in the small one.
  bool has_last_axis() const { return size_ > 0 && groups_[0].inner.value() == 1; }

  // The small shape's element that an element of the large one takes.
  FDL_HOST_DEVICE int64_t source_of(int64_t index) const {
    int64_t at = 0;
    for (int k = size_ - 1; k >= 0; --k) {
      const Group& group = groups_[k];
      at = at * group.count.value() + group.count.remainder(group.inner.quotient(index));
    }
    return at;
  }

  // The first of the large shape's elements that takes this one of the small.
  FDL_HOST_DEVICE int64_t first_use_of(int64_t at) const {
    int64_t index = 0;
    for (int k = 0; k < size_; ++k) {
      const Group& group = groups_[k];
      const int64_t outer = k + 1 < size_ ? group.count.quotient(at) : 0;
      index += (at - outer * group.count.value()) * group.inner.value();
      at = outer;
    }
    return index;
  }

  // Covers `count` of the large shape's elements from `begin` on with calls of
  // `visit(done, length, source)`. With `has_last_axis` the source advances along a run, and
  // otherwise it stays.
  template <class Visitor>
  void for_each_run(int64_t begin, int64_t count, const Visitor& visit) const {
    if (size_ == 0) return visit(0, count, 0);
    const Group& last = groups_[0];
    for (int64_t done = 0; done < count;) {
      int64_t source = source_of(begin + done);
      int64_t left = last.count.value() - last.count.remainder(last.inner.quotient(begin + done));
      int64_t length =
          has_last_axis() ? left : last.inner.value() - last.inner.remainder(begin + done);
      for (left = has_last_axis() ? 1 : left; left > 0 && done < count; --left) {
        length = std::min(length, count - done);
        visit(done, length, source++);
        done += length;
        length = last.inner.value();
      }
    }
  }

 private:
  // Neighbouring axes that both shapes have.
  struct Group {
    Divisor inner;  // The large shape's elements in one step along them.
    Divisor count;
  };

  Group groups_[kMaxRank / 2];  // The last axes first.
  int size_ = 0;
};

}  // namespace feedline
