// Batches over a caller's memory.
#pragma once

#include <memory>
#include <vector>

#include "data/batch.h"
#include "device/caller_stream.h"

namespace feedline {

struct ForeignSamples {
  SampleType type;
  Device device = Device::kAuto;  // As declared.
  int gpu = -1;                   // For a GPU batch with no elements, whose pointers say nothing.
  bool one_block = false;         // So that the first pointer tells where all are.
  std::vector<const void*> pointers = {};
  std::vector<Shape> shapes = {};
  std::vector<Shape> strides = {};  // In bytes; empty if dense.
};

// What the pointer points to, refused unless that is on the declared device.
PointerInfo locate(const void* pointer, Device declared);

// Refuses strides under which a sample's rows or elements overlap, unless that is by a stride of 0.
// They are nearly always a pitch given in pixels or for another width.
void check_no_overlap(const ForeignSamples& samples);

// The data is ready after the work now queued on `stream`. The batch holds `owner`, which may be
// null.
Batch wrap(ForeignSamples samples, CallerStream stream, std::shared_ptr<void> owner);

}  // namespace feedline
