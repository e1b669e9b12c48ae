// Runs a CUDA decoder's stages on the host, one thread block after another.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>

namespace feedline {

// What memory holds before the stages write it.
inline constexpr uint8_t kGarbage = 0xa5;

template <class Stages, class Progress, class Job>
Progress emulate_stages(const Job& job) {
  Progress progress;
  std::memset(static_cast<void*>(&progress), kGarbage, sizeof(progress));
  Stages::for_each([&]<class Stage>(std::type_identity<Stage>) {
    const auto shared = std::make_unique<typename Stage::Shared>();
    // Backwards, because a GPU promises no order.
    for (uint32_t part = Stage::parts(job); part-- > 0;) {
      std::memset(static_cast<void*>(shared.get()), kGarbage, sizeof(*shared));
      Stage::run(job, progress, part, *shared);
    }
  });
  return progress;
}

}  // namespace feedline
