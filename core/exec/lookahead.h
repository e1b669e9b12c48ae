// How many steps a pipeline has under way: more for slow files, and fewer under max_gpu_memory.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace feedline {

// A step cannot end before its slowest file does, and steps are delivered in order. So while such
// files come, each step begins as many steps early as are delivered in twice that file's time. A
// consumer that is slow itself thus causes none.
class Lookahead {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr int64_t kMostEarlySteps = 16;

  // What a finished step took.
  struct Cost {
    int64_t device_bytes = 0;  // The most at once.
    int64_t output_bytes = 0;
    Clock::duration slowest_file = {};
  };

  // `limit` is max_gpu_memory, or 0. Early steps may take `early_bytes` of device memory together.
  Lookahead(int64_t depth, int64_t limit, int64_t early_bytes)
      : depth_(depth), limit_(limit), early_bytes_(early_bytes), size_(limit > 0 ? 1 : depth) {}

  int64_t size() const { return size_; }

  void note_finished(const Cost& cost) {
    device_bytes_ = std::max(cost.device_bytes, faded(device_bytes_));
    output_bytes_ = std::max(cost.output_bytes, faded(output_bytes_));
    slowest_file_ = std::max(cost.slowest_file, faded(slowest_file_));
    size_ = depth_ + early_steps();
    if (limit_ == 0 || device_bytes_ == 0) return;
    // The consumer holds one step's outputs while it asks for the next.
    size_ = std::clamp<int64_t>((limit_ - output_bytes_) / device_bytes_, 0, size_);
  }

  // Only while this holds does it need to know of deliveries.
  bool has_slow_files() const { return slowest_file_ >= kLeastSlow; }

  void note_delivered(Clock::time_point now) {
    // A pause, as between epochs, counts as no more than a slow consumer.
    const Clock::duration longest = 4 * slowest_file_;
    const Clock::duration gap = std::min(now - last_delivery_, longest);
    between_deliveries_ = std::min(between_deliveries_, longest) * 7 / 8 + gap / 8;
    last_delivery_ = now;
  }

 private:
  static constexpr std::chrono::milliseconds kLeastSlow{1};

  // What was seen a few hundred steps ago no longer counts.
  template <class Amount>
  static Amount faded(Amount amount) {
    return amount - amount / 64;
  }

  int64_t early_steps() const {
    if (!has_slow_files()) return 0;
    const int64_t useful = 2 * slowest_file_ / std::max(between_deliveries_, Clock::duration(1));
    return std::min({useful, kMostEarlySteps, early_bytes_ / std::max<int64_t>(device_bytes_, 1)});
  }

  int64_t depth_;
  int64_t limit_;
  int64_t early_bytes_;
  int64_t size_;
  int64_t device_bytes_ = 0;  // These three are the most that a recent step had.
  int64_t output_bytes_ = 0;
  Clock::duration slowest_file_ = {};
  Clock::duration between_deliveries_ = Clock::duration::max();
  Clock::time_point last_delivery_;
};

}  // namespace feedline
