#include "device/affinity.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

#include "base/host_device.h"
#include "base/text.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

// A process of 0 is the calling thread.
cpu_set_t allowed_cores(pid_t process = 0) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(process, sizeof cores, &cores);
  return cores;
}

// Version 2 of control groups has "QUOTA PERIOD" in one file, and version 1 a file for each. Where
// there is no quota they say "max" and -1.
std::optional<int> quota_of_group(const fs::path& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>(div_up(quota, period), CPU_SETSIZE));
}

int ranks_on_node() {
  const char* text = std::getenv("LOCAL_WORLD_SIZE");
  const int64_t ranks = text != nullptr ? std::strtoll(text, nullptr, 10) : 1;
  return static_cast<int>(std::clamp<int64_t>(ranks, 1, CPU_SETSIZE));
}

}  // namespace

std::optional<int> cpu_quota(const fs::path& root) {
  std::optional<int> least;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is "NUMBER:CONTROLLERS:/GROUP", with no controllers under version 2.
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    const fs::path mount = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    // Every group above ours limits it too. A container often sees its own group at the top.
    for (fs::path at = fs::path(group).relative_path();; at = at.parent_path()) {
      if (const auto quota = quota_of_group(mount / at)) {
        least = std::min(*quota, least.value_or(*quota));
      }
      if (at.empty()) break;
    }
  }
  return least;
}

int usable_cores() {
  static const int quota = cpu_quota("/").value_or(CPU_SETSIZE);
  const cpu_set_t own = allowed_cores();
  // A launcher may have given each rank its own cores already. Then the launcher's are the whole.
  cpu_set_t of_all_ranks = allowed_cores(getppid());
  CPU_OR(&of_all_ranks, &of_all_ranks, &own);
  const int share = std::min(CPU_COUNT(&of_all_ranks), quota) / ranks_on_node();
  return std::max(std::min(CPU_COUNT(&own), share), 1);
}

Binding bind_to(std::istream& list) {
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
  if (CPU_COUNT(&near) == 0) return {};
  return {CPU_COUNT(&near), [near] { sched_setaffinity(0, sizeof near, &near); }};
}

Binding bind_near(const Gpu& gpu) {
  const auto in_context = gpu.scope();
  std::array<char, 32> bus = {};
  check(cudaDeviceGetPCIBusId(bus.data(), bus.size(), gpu.id()), "locate the GPU");
  std::ifstream list("/sys/bus/pci/devices/" + to_lower(bus.data()) + "/local_cpulist");
  return bind_to(list);
}

}  // namespace feedline
