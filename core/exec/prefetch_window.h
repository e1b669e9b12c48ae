// How many steps may hold memory at once, when there is too little for the whole prefetch depth.
#pragma once

#include <algorithm>
#include <cstdint>

namespace feedline {

// It narrows each time that a step runs out of memory beside others. At 0, a step begins only when
// `run` asks for it and nothing else is running. Now and then it tries a wider one again.
class PrefetchWindow {
 public:
  explicit PrefetchWindow(int64_t depth) : depth_(depth), size_(depth) {}

  int64_t size() const { return size_; }
  bool is_narrowed() const { return size_ < depth_; }

  // A step that began when the size was `size_then` ran out of memory, with `others` steps under
  // way or waiting to be delivered. Steps that fail together narrow it once.
  void narrow(int64_t size_then, int64_t others) {
    if (size_then != size_ || size_ == 0) return;
    size_ = std::min(size_ - 1, others);
    if (is_trial_) patience_ = std::min(2 * patience_, kMostPatience);
    is_trial_ = false;
    delivered_ = 0;
  }

  // A step has failed even alone, which says nothing about the others.
  void reset() { *this = PrefetchWindow(depth_); }

  void note_delivered() {
    if (size_ == depth_ || ++delivered_ < patience_) return;
    ++size_;
    is_trial_ = true;
    delivered_ = 0;
  }

 private:
  static constexpr int64_t kMostPatience = 4096;

  int64_t depth_;
  int64_t size_;
  int64_t patience_ = 32;  // The steps to deliver before trying a wider one.
  int64_t delivered_ = 0;
  bool is_trial_ = false;  // It was widened, and has not been narrowed since.
};

}  // namespace feedline
