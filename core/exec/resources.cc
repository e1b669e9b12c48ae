#include "exec/resources.h"

#include <algorithm>

#include "device/affinity.h"

namespace feedline {

void Resources::start_threads(const Gpu* gpu, int gpu_lanes) {
  const Binding binding = gpu != nullptr && options.set_affinity ? bind_near(*gpu) : Binding();
  if (gpu != nullptr && options.set_affinity && binding.cores == 0) {
    warnings.add(cat("set_affinity has no effect: the system names no core near GPU ", gpu->id(),
                     " that this process may use"));
  }
  const int cores = std::min(usable_cores(), binding.cores > 0 ? binding.cores : kMaxThreads);
  const int size = options.num_threads > 0 ? options.num_threads : cores;
  // The lanes of a GPU pipeline do much in short stretches, and each time that one wakes to find no
  // free core, its stream runs dry. So the threads that would take their cores are a reserve.
  const int for_lanes = std::min(gpu_lanes, cores / 4);
  const int reserve = gpu_lanes > 0 ? std::max(size - (cores - for_lanes), 0) : 0;
  threads_.emplace(size, binding.apply, reserve);
}

NodeEnvironment Resources::environment(const Step& step, Work& work) {
  return environment_of(step, work, *threads_, warnings, options.skipping, options.max_pixels);
}

}  // namespace feedline
