// Sums are written with Highway. The loops over arithmetic that the GPU shares are vectorized by
// the compiler, for each instruction set. They take their jobs by value, so that it knows that no
// store changes them.
#include "ops/audio/vectorized.h"

#include <algorithm>
#include <array>

#include "base/simd.h"
#include "ops/audio/conversion.h"
#include "ops/audio/nonsilent_region.h"
#include "ops/audio/projection.h"
#include "ops/audio/to_decibels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/audio/vectorized.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class From>
HWY_INLINE void read_channels(Conversion job, int channels, bool downmix, int channel,
                              int64_t first, int64_t count, float* HWY_RESTRICT to) {
  job.channels = channels;
  job.downmix = downmix;
  for (int64_t k = 0; k < count; ++k) to[k] = job.read<From>(first + k, channel);
}

// The usual numbers of channels get loops in which they are constants.
template <class From>
void read_common(const Conversion& job, int channel, int64_t first, int64_t count, float* to) {
  if (job.channels == 1) {
    read_channels<From>(job, 1, false, 0, first, count, to);
  } else if (job.downmix) {
    read_channels<From>(job, 2, true, 0, first, count, to);
  } else {
    read_channels<From>(job, 2, false, channel, first, count, to);
  }
}

// Steps from one output frame to the next without dividing.
struct Position {
  Position(const SincFilter& filter, int64_t frame)
      : phase(frame * filter.ratio.down % filter.ratio.up),
        row(static_cast<int>(frame % filter.rows)),
        whole_step(filter.ratio.down / filter.ratio.up),
        phase_step(filter.ratio.down % filter.ratio.up) {}

  HWY_INLINE void advance(const SincFilter& filter) {
    phase += phase_step;
    const bool carry = phase >= filter.ratio.up;
    input += whole_step + carry;
    phase -= carry ? filter.ratio.up : 0;
    row = row + 1 == filter.rows ? 0 : row + 1;
  }

  int64_t input = 0;  // In the window.
  int64_t phase;
  int row;  // Of an exact filter.
  int64_t whole_step;
  int64_t phase_step;
};

// A lane for each part, so that every load is aligned and serves a whole vector of outputs.
void filter_exactly(SincFilter filter, Position position, const float* window,
                    std::span<float> to) {
  constexpr hn::CappedTag<float, kExactParts> kFloats;
  for (size_t first = 0; first < to.size(); first += kExactParts, position.advance(filter)) {
    for (size_t part = 0; part < kExactParts; part += hn::MaxLanes(kFloats)) {
      hn::Vec<decltype(kFloats)> sums[kTapGroup];
      for (auto& sum : sums) sum = hn::Zero(kFloats);
      const float* inputs = window + position.input * kExactParts + part;
      const float* weights = filter.weights + position.row * kTapGroup;
      for (int group = 0; group < filter.groups; ++group, weights += filter.rows * kTapGroup) {
        for (int k = 0; k < kTapGroup; ++k, inputs += kExactParts) {
          sums[k] += hn::Set(kFloats, weights[k]) * hn::LoadU(kFloats, inputs);
        }
      }
      // In the order of add_group.
      hn::StoreU(
          ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7])),
          kFloats, &to[first + part]);
    }
  }
}

// A lane for each tap of a group.
void filter_between_rows(SincFilter filter, Position position, const float* window,
                         std::span<float> to) {
  constexpr hn::CappedTag<float, kTapGroup> kFloats;
  for (float& amplitude : to) {
    const SincFilter::Blend blend = filter.blend_at(position.phase);
    std::array<float, 2 * kTapGroup> sums;
    for (size_t lane = 0; lane < kTapGroup; lane += hn::MaxLanes(kFloats)) {
      auto this_row = hn::Zero(kFloats);
      auto next_row = hn::Zero(kFloats);
      const float* weights = filter.weights + blend.row * kTapGroup + lane;
      for (int group = 0; group < filter.groups; ++group, weights += filter.rows * kTapGroup) {
        const auto inputs = hn::LoadU(kFloats, window + position.input + group * kTapGroup + lane);
        this_row += hn::LoadU(kFloats, weights) * inputs;
        next_row += hn::LoadU(kFloats, weights + kTapGroup) * inputs;
      }
      hn::StoreU(this_row, kFloats, &sums[lane]);
      hn::StoreU(next_row, kFloats, &sums[kTapGroup + lane]);
    }
    amplitude = mix(add_group(sums.data()), add_group(&sums[kTapGroup]), blend.share);
    position.advance(filter);
  }
}

void run_filter(const SincFilter& filter, const float* window, int64_t first, std::span<float> to) {
  (filter.exact ? filter_exactly : filter_between_rows)(filter, {filter, first}, window, to);
}

double find_largest_power(const RegionSearch& search) {
  if (search.channels == 1) {
    int32_t bits = 0;
    for (int64_t i = 0; i < search.frames; ++i) {
      bits = std::max(bits, reference_bits(std::abs(search.samples[i])));
    }
    const double amplitude = std::bit_cast<float>(bits);
    return amplitude * amplitude;
  }
  double peak = 0;
  for (int64_t i = 0; i < search.frames; ++i) peak = std::max(peak, search.finite_power(i));
  return peak;
}

HWY_INLINE void quantize_channels(RegionSearch search, int channels, Quantizer quantizer,
                                  int64_t first, int64_t count, int64_t* HWY_RESTRICT to) {
  search.channels = channels;
  for (int64_t k = 0; k < count; ++k) to[k] = quantizer(search.power(first + k));
}

void quantize(const RegionSearch& search, const Quantizer& quantizer, int64_t first, int64_t count,
              int64_t* to) {
  if (search.channels == 1) {
    quantize_channels(search, 1, quantizer, first, count, to);
  } else {
    quantize_channels(search, search.channels, quantizer, first, count, to);
  }
}

// Fills the part of an output row from `first` up to `end`.
void project_row(const Projection& job, int64_t plane, Band band, int64_t first, int64_t end,
                 float* to) {
  constexpr hn::ScalableTag<float> kFloats;
  constexpr int64_t kLanes = hn::MaxLanes(kFloats);
  if (job.inner < kLanes) {
    for (int64_t i = first; i < end; ++i) to[i] = job.at(plane, band, i);
    return;
  }
  const float* inputs = job.inputs_of(plane, band);
  const float* weights = job.weights + band.first_weight;
  const int64_t inner = job.inner;
  for (int64_t next = first; next < end; next += kLanes) {
    const int64_t i = std::min(next, inner - kLanes);  // The last vector overlaps the one before.
    auto sum = hn::Zero(kFloats);
    for (int k = 0; k < band.count; ++k) {
      sum += hn::Set(kFloats, weights[k]) * hn::LoadU(kFloats, inputs + k * inner + i);
    }
    hn::StoreU(sum, kFloats, to + i);
  }
}

void run_projection(const Projection& job) {
  constexpr int64_t kStrip = 1024;  // Its input stays in the cache from one row to the next.
  for (int64_t plane = 0; plane < job.outer; ++plane) {
    for (int64_t first = 0; first < job.inner; first += kStrip) {
      for (int64_t row = 0; row < job.rows; ++row) {
        project_row(job, plane, job.bands[row], first, std::min(first + kStrip, job.inner),
                    job.to + (plane * job.rows + row) * job.inner);
      }
    }
  }
}

void run_decibels(Decibels job) {
  int32_t largest = 0;
  if (job.reference == 0) {
    for (int64_t i = 0; i < job.count; ++i)
      largest = std::max(largest, reference_bits(job.from[i]));
  }
  const float log_reference = job.log_reference(largest);
  for (int64_t i = 0; i < job.count; ++i) job.to[i] = job.of(job.from[i], log_reference);
}

void read_mono_or_stereo(const Conversion& job, int channel, int64_t first, int64_t count,
                         float* to) {
  const bool floats = job.source.dtype == DType::kFloat32;
  (floats ? read_common<float> : read_common<int16_t>)(job, channel, first, count, to);
}

}  // namespace
}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(read_mono_or_stereo);
HWY_EXPORT(run_filter);
HWY_EXPORT(find_largest_power);
HWY_EXPORT(quantize);
HWY_EXPORT(run_projection);
HWY_EXPORT(run_decibels);

void read_amplitudes(const Conversion& job, int channel, int64_t first, int64_t count, float* to) {
  const DType dtype = job.source.dtype;
  if (job.channels <= 2 && (dtype == DType::kInt16 || dtype == DType::kFloat32)) {
    return HWY_DYNAMIC_DISPATCH(read_mono_or_stereo)(job, channel, first, count, to);
  }
  visit_dtype(dtype, [&]<class From>(From) {
    for (int64_t k = 0; k < count; ++k) to[k] = job.read<From>(first + k, channel);
  });
}

void apply_filter(const SincFilter& filter, const float* window, int64_t first,
                  std::span<float> to) {
  HWY_DYNAMIC_DISPATCH(run_filter)(filter, window, first, to);
}

double largest_power(const RegionSearch& search) {
  return HWY_DYNAMIC_DISPATCH(find_largest_power)(search);
}

void quantize_powers(const RegionSearch& search, const Quantizer& quantizer, int64_t first,
                     int64_t count, int64_t* to) {
  HWY_DYNAMIC_DISPATCH(quantize)(search, quantizer, first, count, to);
}

void project_on_host(const Projection& job) { HWY_DYNAMIC_DISPATCH(run_projection)(job); }

void to_decibels(const Decibels& job) { HWY_DYNAMIC_DISPATCH(run_decibels)(job); }

}  // namespace feedline
#endif
