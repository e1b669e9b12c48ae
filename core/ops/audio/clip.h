// What the audio operators take as a clip, and as numbers.
#pragma once

#include "op/run_context.h"

namespace feedline {

// Frames one after another, each with a sample for every channel.
struct ClipSize {
  int64_t frames;
  int channels;
};

InputSpec clip_input();

// Throws unless the samples are numbers, shaped [time] or [time, channels].
void check_clips(const Batch& clips);

// These throw for a clip past the limits.
ClipSize clip_size(const Shape& shape);
void check_clip_size(int64_t frames, int64_t channels);

// Throws if the argument `dtype` is bool.
void check_numeric_dtype(const GivenArgs& given);

// The operator's input as float32, unscaled. Throws if it is bool.
Batch float_input(RunContext& ctx);

}  // namespace feedline
