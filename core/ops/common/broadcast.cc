#include "ops/common/broadcast.h"

namespace feedline {

std::optional<Shape> broadcast_shape(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  for (int k = 0; k < shorter.rank(); ++k) {
    int64_t& extent = result[result.rank() - shorter.rank() + k];
    if (extent == 1) extent = shorter[k];
    if (shorter[k] != 1 && shorter[k] != extent) return std::nullopt;
  }
  return result;
}

Broadcast::Broadcast(const Shape& small, const Shape& large) {
  int64_t inner = 1;
  for (int back = 1; back <= small.rank(); ++back) {
    const int64_t extent = small[small.rank() - back];
    if (extent != 1 && size_ > 0 && period() == inner) {
      groups_[size_ - 1].count = Divisor(groups_[size_ - 1].count.value() * extent);
    } else if (extent != 1) {
      groups_[size_++] = {Divisor(inner), Divisor(extent)};
    }
    inner *= large[large.rank() - back];
  }
}

}  // namespace feedline
