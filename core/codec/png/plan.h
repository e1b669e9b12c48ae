// Which files the CUDA PNG decoder takes, and the memory that each needs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "codec/image.h"
#include "codec/png/job.h"
#include "data/rect.h"

namespace feedline::png {

struct Plan {
  Job job;  // Without its pointers.
  std::vector<Chunk> chunks;
  Palette palette;
};

// Empty for a file that is left to the host. `header` is peek_image's, and the window is upright.
std::optional<Plan> plan_for(FileBytes file, const ImageHeader& header,
                             const DecodeOptions& options, const Rect& window);

// `allocate(bytes)` returns memory that is aligned to a vector. It need not be initialized.
template <class Allocate>
void assign_scratch(Job& job, Allocate allocate) {
  const auto assign = [&]<class T>(Global<T>& array, size_t count) {
    void* memory = allocate(count * sizeof(T));
    array.pointer = static_cast<T*>(memory);
  };
  assign(job.stream, job.padded_stream_bytes() / 4);
  assign(job.starts, job.slot_count());
  assign(job.pieces, job.slot_count());
  assign(job.stretches, job.most_stretches());
  assign(job.stretch_order, job.most_stretches());
  assign(job.first_stretches, job.tile_count());
  const size_t cells_end = kTileBytes + size_t{job.tile_count()} * kTileBytes * sizeof(uint16_t);
  assign(job.inflated, std::max(cells_end, size_t{job.unfiltered_start()} + job.unfiltered_bytes));
}

}  // namespace feedline::png
