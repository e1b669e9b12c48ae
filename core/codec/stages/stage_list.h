// A decoder's stages, in the order in which they run.
#pragma once

#include <cstdint>
#include <type_traits>

namespace feedline {

// A stage is a ThreadBlock with a `Shared` struct, `parts(job)` for the number of blocks that an
// image needs, and `run(job, progress, part, shared)`. Each finishes before the next starts.
// One that has `reorder(tasks)` may change the order in which its thread blocks start.
template <class... Stages>
struct StageList {
  template <class Visit>
  static void for_each(Visit visit) {
    (visit(std::type_identity<Stages>()), ...);
  }
};

// Images differ in size, so each thread block looks up its work.
struct alignas(8) StageTask {
  uint32_t image;
  uint32_t part;
};

}  // namespace feedline
