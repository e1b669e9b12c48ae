// Batches over a caller's memory.
#pragma once

#include <functional>
#include <vector>

#include "data/batch.h"
#include "device/caller_stream.h"

namespace feedline {

struct ForeignSamples {
  SampleType type;
  Device device = Device::kAuto;  // As declared.
  int gpu = -1;                   // For a GPU batch with no elements, whose pointers say nothing.
  std::vector<const void*> pointers = {};
  std::vector<Shape> shapes = {};
  std::vector<Shape> strides = {};  // In bytes; empty if dense.
};

// What the pointer points to, refused unless that is on the declared device.
PointerInfo locate(const void* pointer, Device declared);

// The data is ready after the work now queued on `stream`. `release` may be empty, and never runs
// if this throws.
Batch wrap(ForeignSamples samples, CallerStream stream, std::function<void()> release);

}  // namespace feedline
