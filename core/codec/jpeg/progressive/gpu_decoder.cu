#include "codec/jpeg/progressive/gpu_decoder.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "codec/jpeg/progressive/plan.h"
#include "codec/jpeg/progressive/stages.h"
#include "codec/stages/run_stages.cuh"
#include "codec/stages/scratch.h"

namespace feedline::jpeg {
namespace progressive {
namespace {

constexpr int64_t kLongMicroseconds = 2000;

class Decoder : public GpuDecoder {
 public:
  Decoder(int64_t batch_size, const DecodeOptions& options)
      : options_(options), samples_(batch_size) {}

  bool claim(int64_t sample, FileBytes file, const ImageHeader& header,
             const Rect& window) override {
    std::optional<Plan> plan = plan_for(file, header, options_, window);
    if (!plan) return false;
    Sample& claimed = samples_[sample];
    claimed.array_bytes = lay_out(plan->job, 0);
    assign_script(plan->job, plan->script, [&](const auto& items) {
      claimed.script_bytes += std::span(items).size_bytes();
      return nullptr;
    });
    claimed.latency = latency_of(plan->script);
    claimed.plan = std::make_unique<Plan>(std::move(*plan));
    return true;
  }

  int64_t scratch_bytes(int64_t sample) const override {
    return static_cast<int64_t>(samples_[sample].array_bytes + samples_[sample].script_bytes);
  }

  int64_t latency(int64_t sample) const override { return samples_[sample].latency; }

  void start(std::span<const Place> given, Work& work, Work& lasting) override {
    // A GPU has room for the scans of about a hundred files, so the slowest must not start last.
    std::vector<Place> places(given.begin(), given.end());
    std::ranges::sort(places, std::greater(),
                      [&](const Place& place) { return latency(place.sample); });
    const std::span jobs(lasting.scratch<Job>(places.size(), MemoryKind::kPinned), places.size());
    size_t bytes = 0;
    for (const Place& place : places) bytes += samples_[place.sample].array_bytes;
    auto next = reinterpret_cast<uintptr_t>(work.scratch<uint8_t>(bytes));
    for (size_t i = 0; i < places.size(); ++i) {
      jobs[i] = samples_[places[i].sample].plan->job;
      jobs[i].file = {places[i].file};
      jobs[i].output = {places[i].pixels};
      next = lay_out(jobs[i], next);
    }
    upload_scripts(places, jobs, work, lasting);
    const Progress* progress =
        latency(places[0].sample) > kLongMicroseconds
            ? run_stages<Stages, Progress, Job, IndexScans>(jobs, work, lasting)
            : run_stages<Stages, Progress, Job>(jobs, work, lasting);
    for (const Place& place : places) samples_[place.sample].progress = progress++;
  }

  std::vector<int64_t> finish() override {
    std::vector<int64_t> unfinished;
    for (int64_t i = 0; i < std::ssize(samples_); ++i) {
      const Progress* progress = samples_[i].progress;
      if (progress != nullptr && !progress->accepted()) unfinished.push_back(i);
    }
    return unfinished;
  }

 private:
  struct Sample {
    std::unique_ptr<Plan> plan;  // Null unless it is claimed.
    size_t array_bytes = 0;
    size_t script_bytes = 0;
    int64_t latency = 0;
    const Progress* progress = nullptr;  // Null unless it is started.
  };

  void upload_scripts(std::span<const Place> places, std::span<Job> jobs, Work& work,
                      Work& lasting) const {
    size_t bytes = 0;
    for (const Place& place : places) bytes += samples_[place.sample].script_bytes;
    auto* const pinned = lasting.scratch<uint8_t>(bytes, MemoryKind::kPinned);
    auto* const device = work.scratch<uint8_t>(bytes);
    size_t used = 0;
    const auto append = [&]<class T>(const std::vector<T>& items) {
      static_assert(sizeof(T) % 4 == 0 && alignof(T) <= 4);
      std::ranges::copy(items, reinterpret_cast<T*>(pinned + used));
      return reinterpret_cast<const T*>(device +
                                        std::exchange(used, used + items.size() * sizeof(T)));
    };
    for (size_t i = 0; i < places.size(); ++i) {
      assign_script(jobs[i], samples_[places[i].sample].plan->script, append);
    }
    upload_on_stream(device, pinned, bytes, work.stream());
  }

  DecodeOptions options_;
  std::vector<Sample> samples_;
};

}  // namespace
}  // namespace progressive

std::unique_ptr<GpuDecoder> make_progressive_decoder(int64_t batch_size,
                                                     const DecodeOptions& options) {
  return std::make_unique<progressive::Decoder>(batch_size, options);
}

}  // namespace feedline::jpeg
