#include "ops/audio/conversion.h"

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <map>

#include "ops/audio/vectorized.h"

namespace feedline {
namespace {

// So that the floats of one step stay in the first-level cache.
constexpr int64_t kValuesPerStep = 4096;

// The weights of the batch's filters. Clips with the same ratio share theirs.
class FilterBank {
 public:
  FilterBank(RunContext& ctx, const std::vector<Conversion>& jobs, double quality) {
    size_t size = 0;
    ctx.for_each_sample([&](int64_t i) {
      const Ratio ratio = jobs[i].filter.ratio;
      if (entries_.contains(ratio)) return;
      const Entry entry = {design_filter(ratio, quality), size, i};
      entries_.emplace(ratio, entry);
      size += entry.filter.table_size();
    });
    weights_.resize(size);
    ctx.for_each_sample_in_parallel(
        [&](int64_t i) {
          const Entry& entry = entries_.at(jobs[i].filter.ratio);
          fill_weights(entry.filter, quality, &weights_[entry.offset]);
        },
        [&](int64_t i) {
          const Entry& entry = entries_.at(jobs[i].filter.ratio);
          return entry.first_user == i ? entry.filter.table_size() : 0;
        });
  }

  const std::vector<float>& weights() const { return weights_; }

  // `weights` is where the bank's weights are to be read.
  SincFilter filter(Ratio ratio, const float* weights) const {
    const Entry& entry = entries_.at(ratio);
    SincFilter filter = entry.filter;
    filter.weights = weights + entry.offset;
    return filter;
  }

 private:
  struct Entry {
    SincFilter filter;
    size_t offset;
    int64_t first_user;
  };

  std::map<Ratio, Entry> entries_;
  std::vector<float> weights_;
};

// Frames outside the clip are silent.
void read_padded(const Conversion& job, int channel, int64_t first, std::vector<float>& to) {
  const int64_t before = std::clamp<int64_t>(-first, 0, std::ssize(to));
  const int64_t end = std::clamp<int64_t>(job.frames - first, before, std::ssize(to));
  std::fill_n(to.begin(), before, 0.0F);
  read_amplitudes(job, channel, first + before, end - before, to.data() + before);
  std::fill(to.begin() + end, to.end(), 0.0F);
}

// The job is a copy, so that the compiler knows that no write changes it.
void write_amplitudes(Conversion job, int channel, int64_t first, const std::vector<float>& from) {
  visit_dtype(job.target.dtype, [&]<class To>(To) {
    for (int64_t k = std::max<int64_t>(job.skipped - first, 0); k < std::ssize(from); ++k) {
      job.write<To>(first + k, channel, from[k]);
    }
  });
}

void convert_plainly(const Conversion& job) {
  std::vector<float> amplitudes;
  for (int64_t first = 0; first < job.out_frames; first += kValuesPerStep) {
    amplitudes.resize(std::min(kValuesPerStep, job.out_frames - first));
    for (int channel = 0; channel < job.out_channels(); ++channel) {
      read_padded(job, channel, first, amplitudes);
      write_amplitudes(job, channel, first, amplitudes);
    }
  }
}

// Resamples a stretch of frames in all the parts of a clip, which lie interleaved meanwhile.
template <int kParts>
class Resampler {
 public:
  explicit Resampler(const Conversion& job) : job_(job), length_(job.part_length(kParts)) {}

  void run() {
    const SincFilter& filter = job_.filter;
    const int64_t inputs = kValuesPerStep / kParts + filter.taps();
    const int64_t step = std::min(filter.ratio.length_from(inputs), inputs);
    const int64_t end = std::min(length_, job_.out_frames);
    for (int64_t first = 0; first < end; first += step) {
      const int64_t count = std::min(step, end - first);
      results_.resize(count * kParts);
      for (int channel = 0; channel < job_.out_channels(); ++channel) {
        load(channel, filter.start_of(first), filter.start_of(first + count - 1) + filter.taps());
        apply_filter(filter, window_.data(), first, results_);
        store(channel, first, count);
      }
    }
  }

 private:
  void load(int channel, int64_t start, int64_t end) {
    line_.resize(end - start);
    window_.resize(line_.size() * kParts);
    for (int part = 0; part < kParts; ++part) {
      read_padded(job_, channel, start + part * job_.part_step(kParts), line_);
      for (size_t k = 0; k < line_.size(); ++k) window_[k * kParts + part] = line_[k];
    }
  }

  void store(int channel, int64_t first, int64_t count) {
    for (int part = 0; part < kParts && first < job_.out_frames; ++part, first += length_) {
      line_.resize(std::min(count, job_.out_frames - first));
      for (size_t k = 0; k < line_.size(); ++k) line_[k] = results_[k * kParts + part];
      write_amplitudes(job_, channel, first, line_);
    }
  }

  const Conversion& job_;
  int64_t length_;
  std::vector<float> line_;
  hwy::AlignedVector<float> window_;
  std::vector<float> results_;
};

void convert_on_host(const Conversion& job) {
  if (job.is_copy()) {
    std::copy_n(job.from, job.out_frames * job.channels * size_of(job.source.dtype), job.to);
  } else if (job.filter.groups == 0) {
    convert_plainly(job);
  } else if (job.filter.exact) {
    Resampler<kExactParts>(job).run();
  } else {
    Resampler<1>(job).run();
  }
}

}  // namespace

Coding audio_coding(DType dtype) {
  return visit_dtype(dtype, [&]<class T>(T) -> Coding {
    if constexpr (std::is_integral_v<T>) {
      const float half_range = std::ldexp(1.0F, 8 * sizeof(T) - 1);
      return {dtype, half_range, std::is_signed_v<T> ? 0 : half_range};
    } else {
      return {dtype};
    }
  });
}

ArgSpec quality_arg() {
  return {.name = "quality",
          .type = ArgType::kFloat,
          .doc =
              "The length of the resampling filter: 3 lobes on each side at 0, 16 at 50, and 64 "
              "at 100.",
          .default_value = 50.0,
          .min = 0,
          .max = 100};
}

void convert_clips(RunContext& ctx, std::vector<Conversion> jobs, double quality) {
  const FilterBank bank(ctx, jobs, quality);
  const float* weights = ctx.readable(bank.weights());
  for (int64_t i = 0; i < ctx.size(); ++i) {
    if (ctx.failed(i)) {
      jobs[i] = {};
    } else {
      jobs[i].filter = bank.filter(jobs[i].filter.ratio, weights);
    }
  }
  if (ctx.on_gpu()) return convert_on_stream(jobs, ctx.work());
  ctx.for_each_sample_in_parallel([&](int64_t i) { convert_on_host(jobs[i]); },
                                  [&](int64_t i) {
                                    const Conversion& job = jobs[i];
                                    return job.out_frames * job.channels * (8 + job.filter.groups);
                                  });
}

}  // namespace feedline
