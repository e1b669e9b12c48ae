#include "data/strided.h"

#include <cstring>

namespace feedline {

std::vector<Runs> find_runs(const Batch& batch, std::byte* to) {
  if (batch.packed() && batch.total_bytes() > 0) {
    return {{.from = batch.packed_data(), .to = to, .count = 1, .length = batch.total_bytes()}};
  }
  std::vector<Runs> samples;
  samples.reserve(batch.size());
  for (int64_t i = 0; i < batch.size(); ++i) {
    if (batch.elements(i) == 0) continue;
    const Shape& shape = batch.shape(i);
    const Shape strides = batch.strides(i);
    Runs runs = {.from = batch.data(i), .to = to, .length = size_of(batch.dtype())};
    int outer = shape.rank();
    while (outer > 0 && (shape[outer - 1] == 1 || strides[outer - 1] == runs.length)) {
      runs.length *= shape[--outer];
    }
    runs.count = shape.volume(0, outer);
    for (int axis = 0; axis < outer; ++axis) {
      if (shape[axis] == 1) continue;
      runs.extents[runs.rank] = shape[axis];
      runs.strides[runs.rank++] = strides[axis];
    }
    samples.push_back(runs);
    to += batch.bytes(i);
  }
  return samples;
}

void gather_on_host(const std::vector<Runs>& samples) {
  for (const Runs& runs : samples) {
    for (int64_t run = 0; run < runs.count; ++run) {
      std::memcpy(runs.to + run * runs.length, runs.start_of(run), runs.length);
    }
  }
}

}  // namespace feedline
