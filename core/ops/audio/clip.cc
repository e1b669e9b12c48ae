#include "ops/audio/clip.h"

#include "codec/audio.h"
#include "ops/common/convert.h"

namespace feedline {
namespace {

void check_numeric(const Batch& batch) {
  if (batch.dtype() == DType::kBool) {
    fail(Status::kWrongType, "the input is bool, expected integers or floats");
  }
}

}  // namespace

InputSpec clip_input() {
  return {.name = "audio", .doc = "Integers or floats, shaped [time] or [time, channels]."};
}

void check_clips(const Batch& clips) {
  check_numeric(clips);
  require(clips.rank() == 1 || clips.rank() == 2, "the input has ", clips.rank(),
          " axes, expected [time] or [time, channels]");
  require(clips.layout().find('t') != 1, "the input's layout is '", clips.layout(),
          "', expected time to come first");
}

void check_clip_size(int64_t frames, int64_t channels) {
  require(channels >= 1 && channels <= kMostChannels, "the clip has ", channels,
          " channels, expected 1 to ", kMostChannels, "; time is the first axis");
  require(frames <= kMostAudioSamples / channels, "a clip of ", frames, " frames and ", channels,
          " channels is too long; the limit is ", kMostAudioSamples, " samples in all");
}

ClipSize clip_size(const Shape& shape) {
  const int64_t channels = shape.rank() == 2 ? shape[1] : 1;
  check_clip_size(shape[0], channels);
  return {shape[0], static_cast<int>(channels)};
}

void check_numeric_dtype(const GivenArgs& given) {
  require(given.values.dtype_or(DType::kFloat32) != DType::kBool,
          "argument 'dtype' is bool, expected an integer or floating type");
}

Batch float_input(RunContext& ctx) {
  check_numeric(ctx.input());
  return converted(ctx, ctx.input(), DType::kFloat32);
}

}  // namespace feedline
