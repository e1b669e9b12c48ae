// Changes the type, the channels and the rate of clips, in one pass.
#pragma once

#include <cstring>
#include <vector>

#include "data/element.h"
#include "op/run_context.h"
#include "ops/audio/sinc_filter.h"

namespace feedline {

// How numbers stand for amplitudes: number = amplitude * full_scale + zero.
struct Coding {
  DType dtype = DType::kFloat32;
  float full_scale = 1;
  float zero = 0;
};

// Integers span the amplitudes from -1 to 1.
Coding audio_coding(DType dtype);

struct Conversion {
  const std::byte* from = nullptr;
  Coding source;
  int64_t frames = 0;
  int channels = 1;
  bool downmix = false;
  std::byte* to = nullptr;
  Coding target;
  int64_t out_frames = 0;
  int64_t skipped = 0;  // Of the output frames, so many come before `to`. Only with a filter.
  SincFilter filter;    // The caller sets only its ratio.

  FDL_HOST_DEVICE int out_channels() const { return downmix ? 1 : channels; }

  FDL_HOST_DEVICE bool is_copy() const {
    return source.dtype == target.dtype && out_channels() == channels && filter.groups == 0;
  }

  // Under an exact filter, a clip is cut into parts that start at the same phase, so that the same
  // frame of each has the same weights. These are the output and the input frames of a part.
  FDL_HOST_DEVICE int64_t part_length(int parts) const {
    return parts == 1 ? out_frames : round_up(div_up(out_frames, parts), filter.ratio.up);
  }
  FDL_HOST_DEVICE int64_t part_step(int parts) const {
    return part_length(parts) / filter.ratio.up * filter.ratio.down;
  }

  template <class From>
  FDL_HOST_DEVICE From number(int64_t index) const {
    if constexpr (std::is_same_v<From, int16_t>) {  // In a file, they may be unaligned.
      From value;
      memcpy(&value, from + index * sizeof value, sizeof value);
      return value;
    } else {
      return reinterpret_cast<const From*>(from)[index];
    }
  }

  // One channel of a frame, or with `downmix` the mean of all.
  template <class From>
  FDL_HOST_DEVICE float read(int64_t frame, int channel) const {
    const int mixed = downmix ? channels : 1;
    const int64_t first = frame * channels + channel;
    float sum = convert<float>(number<From>(first)) - source.zero;
    for (int k = 1; k < mixed; ++k) sum += convert<float>(number<From>(first + k)) - source.zero;
    return (mixed == 1 ? sum : sum / static_cast<float>(mixed)) * (1 / source.full_scale);
  }

  template <class To>
  FDL_HOST_DEVICE void write(int64_t frame, int channel, float amplitude) const {
    reinterpret_cast<To*>(to)[(frame - skipped) * out_channels() + channel] =
        convert<To>(amplitude * target.full_scale + target.zero);
  }
};

// The description of `quality`, which operators that resample pass on to `convert_clips`.
ArgSpec quality_arg();

// There is a job for each sample, with its memory where the operator runs.
void convert_clips(RunContext& ctx, std::vector<Conversion> jobs, double quality = 0);

void convert_on_stream(const std::vector<Conversion>& jobs, Work& work);

}  // namespace feedline
