// Filling boxes of tensors: what the CPU and the GPU share.
#pragma once

#include <vector>

#include "data/strided.h"

namespace feedline {

// A box as runs of contiguous bytes. Each run repeats `period` of the batch's fill values.
struct ErasedBox {
  Runs runs;
  int64_t first_fill;
  int64_t period;

  // Its divisions are too much code to repeat for each element size.
  [[gnu::noinline]] FDL_HOST_DEVICE std::byte* start_of(int64_t run) const {
    return runs.to + (runs.start_of(run) - runs.from);
  }

  // Fills every `step`-th element of a run, from `begin` up to `end`.
  template <class Word>
  FDL_HOST_DEVICE void fill(int64_t run, int64_t begin, int64_t end, int64_t step,
                            const Word* fills) const {
    auto* out = reinterpret_cast<Word*>(start_of(run));
    const Word* values = fills + first_fill;
    const int64_t count = period;
    const int64_t advance = step % count;
    for (int64_t k = begin, c = begin % count; k < end; k += step) {
      out[k] = values[c];
      c += advance;
      if (c >= count) c -= count;
    }
  }
};

// One launch.
void fill_on_stream(const std::vector<ErasedBox>& boxes, const std::vector<std::byte>& fills,
                    int element_size, Work& work);

}  // namespace feedline
