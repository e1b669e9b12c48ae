// State that belongs to one process and must not be inherited through fork.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

namespace feedline {

// How many forks lie between this process and the one that loaded the library.
uint32_t fork_depth();

// For the little state that a forked child does inherit. A fork waits until it is free, so hold it
// only briefly.
std::mutex& fork_safe_mutex();

template <class T>
struct ProcessSlot {
  static inline std::atomic<ProcessSlot*> current{nullptr};
  uint32_t depth = fork_depth();
  T value;
};

// The process's one T. A forked child gets a fresh one, because the parent's may be locked by a
// thread that the child does not have. It is never destroyed, so it is usable during exit.
template <class T>
T& per_process() {
  using Slot = ProcessSlot<T>;
  Slot* slot = Slot::current.load();
  while (slot == nullptr || slot->depth != fork_depth()) {
    auto fresh = std::make_unique<Slot>();
    if (Slot::current.compare_exchange_strong(slot, fresh.get())) slot = fresh.release();
  }
  return slot->value;
}

// The same, or null if this process has not needed it yet. For code that must not allocate.
template <class T>
T* per_process_if_made() noexcept {
  ProcessSlot<T>* slot = ProcessSlot<T>::current.load();
  return slot != nullptr && slot->depth == fork_depth() ? &slot->value : nullptr;
}

}  // namespace feedline
