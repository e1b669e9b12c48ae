// Marking stretches of work for a profiler.
#pragma once

namespace feedline {

// An NVTX range on this thread, in the domain "Feedline". It does nothing without a profiler.
class ProfilerRange {
 public:
  explicit ProfilerRange(const char* name);
  ~ProfilerRange();
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
};

}  // namespace feedline
