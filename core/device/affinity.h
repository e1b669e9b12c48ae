// How many cores our threads may use, and which.
#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <optional>

#include "device/gpu.h"

namespace feedline {

// This process's share of the node: the cores that the thread may run on, but no more than a
// container's CPU quota, which the ranks that LOCAL_WORLD_SIZE counts divide among themselves.
int usable_cores();

// The whole cores, rounded up, that the process's control groups allow it. Empty if none has a
// quota. `root` is the folder that holds proc and sys.
std::optional<int> cpu_quota(const std::filesystem::path& root);

// A set of cores to keep threads on.
struct Binding {
  int cores = 0;                        // 0 if threads are left where they are.
  std::function<void()> apply = [] {};  // Confines the calling thread.
};

// To the allowed cores of a list like "0-15,32-47".
Binding bind_to(std::istream& list);

// To the allowed cores nearest the GPU, where the system says which those are.
Binding bind_near(const Gpu& gpu);

}  // namespace feedline
