#include "codec/png/gpu_decoder.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "codec/png/plan.h"
#include "codec/png/stages.h"
#include "codec/stages/run_stages.cuh"
#include "codec/stages/scratch.h"

namespace feedline::png {
namespace {

// The size of the chunks' places and the palette, which the host uploads.
size_t table_bytes(const Plan& plan) {
  return plan.chunks.size() * sizeof(Chunk) + (plan.job.has_palette ? sizeof(Palette) : 0);
}

class Decoder : public GpuDecoder {
 public:
  Decoder(int64_t batch_size, const DecodeOptions& options)
      : options_(options), samples_(batch_size) {}

  bool claim(int64_t sample, FileBytes file, const ImageHeader& header,
             const Rect& window) override {
    std::optional<Plan> plan = plan_for(file, header, options_, window);
    if (!plan) return false;
    samples_[sample].scratch_bytes = static_cast<int64_t>(lay_out(plan->job, 0));
    samples_[sample].plan = std::make_unique<Plan>(std::move(*plan));
    return true;
  }

  int64_t scratch_bytes(int64_t sample) const override { return samples_[sample].scratch_bytes; }

  // Fitted to an H200. A piece's tokens, the tiles and the steps of unfiltering each form a chain.
  int64_t latency(int64_t sample) const override {
    const Job& job = job_of(sample);
    const PassJob& pass = job.passes[job.raster.pass_count() - 1];
    const int64_t bands = div_up(pass.needed_rows, Unfilter::kThreads);
    const int64_t steps = pass.needed_rows + bands * pass.needed_vectors;
    const int64_t piece_bytes = std::min(job.stream_bytes, 2 * kSlotBits / 8);
    return 300 + piece_bytes / 256 + 3 * job.tile_count() / 2 + 3 * steps / 4;
  }

  void start(std::span<const Place> given, Work& work, Work& lasting) override {
    // Two stages have one thread block for an image, so the largest should not start last.
    std::vector<Place> places(given.begin(), given.end());
    std::ranges::sort(places, std::greater(),
                      [&](const Place& place) { return job_of(place.sample).filtered_bytes; });
    const std::span jobs(lasting.scratch<Job>(places.size(), MemoryKind::kPinned), places.size());
    size_t bytes = 0;
    for (const Place& place : places) bytes += scratch_bytes(place.sample);
    auto next = reinterpret_cast<uintptr_t>(work.scratch<uint8_t>(bytes));
    for (size_t i = 0; i < places.size(); ++i) {
      jobs[i] = job_of(places[i].sample);
      jobs[i].file = {places[i].file};
      jobs[i].output = {places[i].pixels};
      next = lay_out(jobs[i], next);
    }
    upload_tables(places, jobs, work, lasting);
    const Progress* progress = run_stages<Stages, Progress, Job>(jobs, work, lasting);
    for (const Place& place : places) samples_[place.sample].progress = progress++;
  }

  std::vector<int64_t> finish() override {
    std::vector<int64_t> unfinished;
    for (int64_t i = 0; i < std::ssize(samples_); ++i) {
      const Progress* progress = samples_[i].progress;
      if (progress != nullptr && !progress->accepted(job_of(i))) unfinished.push_back(i);
    }
    return unfinished;
  }

 private:
  struct Sample {
    std::unique_ptr<Plan> plan;  // Null unless it is claimed.
    int64_t scratch_bytes = 0;
    const Progress* progress = nullptr;  // Null unless it is started.
  };

  const Job& job_of(int64_t sample) const { return samples_[sample].plan->job; }

  void upload_tables(std::span<const Place> places, std::span<Job> jobs, Work& work,
                     Work& lasting) const {
    size_t bytes = 0;
    for (const Place& place : places) bytes += table_bytes(*samples_[place.sample].plan);
    auto* const pinned = lasting.scratch<uint8_t>(bytes, MemoryKind::kPinned);
    auto* const device = work.scratch<uint8_t>(bytes);
    size_t used = 0;
    const auto append = [&]<class T>(const T* items, size_t count) {
      std::memcpy(pinned + used, items, count * sizeof(T));
      return reinterpret_cast<const T*>(device + std::exchange(used, used + count * sizeof(T)));
    };
    for (size_t i = 0; i < places.size(); ++i) {
      const Plan& plan = *samples_[places[i].sample].plan;
      jobs[i].chunks = {append(plan.chunks.data(), plan.chunks.size())};
      if (plan.job.has_palette)
        jobs[i].palette = {append(plan.palette.data(), plan.palette.size())};
    }
    upload_on_stream(device, pinned, bytes, work.stream());
  }

  DecodeOptions options_;
  std::vector<Sample> samples_;
};

}  // namespace

std::unique_ptr<GpuDecoder> make_gpu_decoder(int64_t batch_size, const DecodeOptions& options) {
  return std::make_unique<Decoder>(batch_size, options);
}

}  // namespace feedline::png
