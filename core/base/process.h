// State that belongs to one process and must not be inherited through fork.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace feedline {

// How many forks lie between this process and the one that loaded the library.
uint32_t fork_depth();

// The process's one T. A forked child gets a fresh one, because the parent's may be locked by a
// thread that the child does not have. It is never destroyed, so it is usable during exit.
template <class T>
T& per_process() {
  struct Slot {
    uint32_t depth = fork_depth();
    T value;
  };
  static std::atomic<Slot*> current{nullptr};
  Slot* slot = current.load();
  while (slot == nullptr || slot->depth != fork_depth()) {
    auto fresh = std::make_unique<Slot>();
    if (current.compare_exchange_strong(slot, fresh.get())) slot = fresh.release();
  }
  return slot->value;
}

}  // namespace feedline
