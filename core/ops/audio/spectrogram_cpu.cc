// The spectrogram on the CPU: each lane of a vector transforms another window.
#include <algorithm>
#include <array>
#include <vector>

#include "base/simd.h"
#include "ops/audio/spectrogram.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/audio/spectrogram_cpu.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<int32_t> kIntegers;
constexpr int kLanes = hn::MaxLanes(kFloats);
constexpr int kWindowsAhead = 32;
using Floats = hn::Vec<decltype(kFloats)>;

HWY_INLINE Floats operator*(Floats x, float y) { return hn::Mul(x, hn::Set(kFloats, y)); }

#include "ops/audio/fft_steps.h"

// Up to kLanes windows of one channel.
class LaneTeam {
 public:
  using Value = Floats;
  static constexpr int first = 0;
  static constexpr int stride = 1;

  LaneTeam(const Stft& stft, const SpectrogramJob& job, int channel, int64_t window,
           Complex<Floats>* values)
      : stft_(stft),
        job_(job),
        channel_(channel),
        window_(window),
        count_(static_cast<int>(std::min<int64_t>(kLanes, job.windows - window))),
        values_(values) {
    const int64_t start = stft.start_of(window);
    if (start < 0 || stft.start_of(window + count_ - 1) + stft.window_length > job.frames) return;
    inside_ = job.from + start * job.channels + channel;
    for (int lane = 0; lane < count_; ++lane) {
      offsets_[lane] = static_cast<int32_t>(lane * stft.step * job.channels);
    }
  }

  HWY_INLINE Complex<Floats>& operator[](int i) const { return values_[i]; }
  void sync() const {}

  HWY_INLINE Floats real(int i) const {
    if (i >= stft_.window_length) return hn::Zero(kFloats);
    if (inside_ == nullptr) return near_an_end(i) * stft_.window[i];
    return hn::GatherIndex(kFloats, inside_ + i * job_.channels,
                           hn::LoadU(kIntegers, offsets_.data())) *
           stft_.window[i];
  }

  HWY_INLINE void put(int bin, Floats power) const {
    const Floats result = stft_.magnitude ? hn::Sqrt(power) : power;
    float* to = job_.result(stft_, channel_, window_, bin);
    if (!stft_.time_major) {
      // There are more rows than the hardware's prefetcher can follow.
      if (window_ + kWindowsAhead < job_.windows) hwy::Prefetch(to + kWindowsAhead);
      return hn::StoreN(result, kFloats, to, count_);
    }
    std::array<float, kLanes> lanes;
    hn::StoreU(result, kFloats, lanes.data());
    const int64_t step = int64_t{stft_.bins()} * (stft_.channels_last ? job_.channels : 1);
    for (int lane = 0; lane < count_; ++lane) to[lane * step] = lanes[lane];
  }

 private:
  Floats near_an_end(int i) const {
    std::array<float, kLanes> lanes = {};
    for (int lane = 0; lane < count_; ++lane) {
      lanes[lane] = job_.sample(stft_, channel_, stft_.start_of(window_ + lane) + i);
    }
    return hn::LoadU(kFloats, lanes.data());
  }

  Stft stft_;
  SpectrogramJob job_;
  int channel_;
  int64_t window_;
  int count_;
  Complex<Floats>* values_;
  const float* inside_ = nullptr;  // The first window, if none of them needs padding.
  std::array<int32_t, kLanes> offsets_ = {};
};

void transform_windows(const Stft& stft, const SpectrogramJob& job) {
  if (job.windows == 0) return;
  std::vector<Complex<Floats>> values(stft.fft.size);
  for (int64_t window = 0; window < job.windows; window += kLanes) {
    for (int channel = 0; channel < job.channels; ++channel) {
      LaneTeam team(stft, job, channel, window, values.data());
      power_spectrum(stft.fft, team);
    }
  }
}

}  // namespace
}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(transform_windows);

void spectrogram_on_host(const Stft& stft, const SpectrogramJob& job) {
  HWY_DYNAMIC_DISPATCH(transform_windows)(stft, job);
}

}  // namespace feedline
#endif
