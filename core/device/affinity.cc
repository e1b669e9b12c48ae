#include "device/affinity.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "base/text.h"

namespace feedline {
namespace {

cpu_set_t allowed_cores() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

}  // namespace

int usable_cores() {
  const cpu_set_t cores = allowed_cores();
  return std::max(CPU_COUNT(&cores), 1);
}

std::function<void()> bind_to(std::istream& list) {
  const cpu_set_t allowed = allowed_cores();
  cpu_set_t near;
  CPU_ZERO(&near);
  for (int first = 0; list >> first; list.ignore()) {
    int last = first;
    if (list.peek() == '-') list.ignore() >> last;
    for (int core = first; core <= last; ++core) {
      if (CPU_ISSET(core, &allowed)) CPU_SET(core, &near);
    }
  }
  return [near] {
    if (CPU_COUNT(&near) != 0) sched_setaffinity(0, sizeof near, &near);
  };
}

std::function<void()> bind_near(const Gpu& gpu) {
  const auto in_context = gpu.scope();
  std::array<char, 32> bus = {};
  check(cudaDeviceGetPCIBusId(bus.data(), bus.size(), gpu.id()), "locate the GPU");
  std::ifstream list("/sys/bus/pci/devices/" + to_lower(bus.data()) + "/local_cpulist");
  return bind_to(list);
}

}  // namespace feedline
