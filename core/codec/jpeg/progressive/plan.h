// What the host prepares for a progressive file, and the memory and time that the stages need.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "codec/image.h"
#include "codec/jpeg/progressive/job.h"
#include "codec/jpeg/progressive/script.h"
#include "data/rect.h"

namespace feedline::jpeg::progressive {

struct Plan {
  Script script;
  Job job;  // All but its pointers.
};

// For a file of any format, and a window of the upright image. Empty if it is left to the host.
std::optional<Plan> plan_for(FileBytes file, const ImageHeader& header,
                             const DecodeOptions& options, const Rect& window);

// About how long the stages take, in microseconds, with the GPU to themselves.
int64_t latency_of(const Script& script);

// `place(items)` returns where the kernels find a copy of a vector.
template <class Place>
void assign_script(Job& job, const Script& script, Place place) {
  job.scans = {place(script.scans)};
  job.codes = {place(script.codes)};
  job.chunks = {place(script.chunks)};
  job.restarts = {place(script.restarts)};
}

// `allocate(bytes)` returns memory that is aligned to a vector. It need not be initialized.
template <class Allocate>
void assign_scratch(Job& job, Allocate allocate) {
  const auto assign = [&]<class T>(Global<T>& array, size_t count) {
    void* memory = allocate(count * sizeof(T));
    array.pointer = static_cast<T*>(memory);
  };
  assign(job.tables, job.code_count);
  assign(job.stream, job.stream_words());
  assign(job.blocks_done, job.scan_count);
  assign(job.masks, job.mask_count);
  assign(job.starts, job.start_count);
  assign(job.dc_sums, job.dc_sum_count);
  assign_planes(job, allocate);
}

}  // namespace feedline::jpeg::progressive
