// From a video file to an operator's outputs, for `decoders.video` and the readers.
#pragma once

#include <array>
#include <optional>

#include "codec/audio.h"
#include "codec/video.h"
#include "op/run_context.h"

namespace feedline {

// Of all the frames of a clip together, which are 6 GiB of RGB.
constexpr int64_t kMostClipPixels = int64_t{1} << 31;

// What decoding a clip costs, in the unit of bytes touched: enough for each to get a thread.
constexpr int64_t kClipCost = 4 << 20;

struct VideoClip {
  VideoClip() = default;

  // Reads what the frames need, which may be in any order, repeat, and hold kFillFrame.
  VideoClip(VideoFile& file, std::vector<int64_t> numbers);

  // Reads and decodes the sound from the start of the earliest frame to the end of the latest.
  void read_audio(const MediaBytes& bytes);

  void decode(VideoDecoder& decoder, const VideoChecks& checks);

  std::shared_ptr<const VideoIndex> index;
  std::vector<int64_t> frames;
  std::vector<int64_t> distinct;         // Those that are decoded, ascending.
  std::unique_ptr<EncodedClip> encoded;  // Until it is decoded.
  DecodedFrames decoded;
  DecodedAudio audio;
  bool lacks_audio = false;
};

// They apply `max_pixels`, and end the work when the pipeline is closed.
VideoChecks checks_of(const RunContext& ctx);

struct ClipFormat {
  std::array<uint8_t, 3> fill = {};
  bool keeps_ycbcr = false;
  float divisor = 0;  // As FrameJob's.
};

ArgSpec fill_value_arg();
void check_fill_value(const GivenArgs& given);
std::array<uint8_t, 3> fill_from(const Args& args);

// Each of these adds outputs for the decoded clips. `name_of` gives a sample's file, for warnings.
using NameOf = std::function<std::string(int64_t)>;
void add_frames(RunContext& ctx, std::span<const VideoClip> clips, const ClipFormat& format,
                const NameOf& name_of);
void add_frame_numbers(RunContext& ctx, std::span<const VideoClip> clips, bool only_first);
void add_timestamps(RunContext& ctx, std::span<const VideoClip> clips, DType dtype);
void add_audio_and_rates(RunContext& ctx, std::span<const VideoClip> clips, const NameOf& name_of);

// Adds the flag `return_audio`, and its outputs.
Schema& with_audio_outputs(Schema& schema);

}  // namespace feedline
