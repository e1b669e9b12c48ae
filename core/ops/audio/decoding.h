// From audio files to an operator's output, for `decoders.audio` and the readers that decode.
#pragma once

#include "codec/audio.h"
#include "op/run_context.h"
#include "ops/audio/sinc_filter.h"

namespace feedline {

// In seconds. It keeps the numbers of frames within range.
constexpr double kLatestOffset = 1e9;

// What is wanted of one file.
struct ClipRequest {
  double rate = 0;      // 0 keeps the file's.
  double offset = 0;    // In seconds.
  double duration = 0;  // 0 is all the rest.
};

struct DecodedClip {
  DecodedAudio audio;
  double rate = 0;  // The output's.
  Ratio ratio;
  int64_t skipped = 0;  // The resampled frames that come before the wanted ones.
  int64_t frames = 0;   // The output's.
};

// The arguments `downmix`, `dtype` and `quality` of an operator, which these functions take.
class ClipDecoder {
 public:
  explicit ClipDecoder(const Args& args);

  // If the samples lie plainly in the file, only its header is read.
  std::optional<DecodedClip> find_plain(FileBytes file, const ClipRequest& request) const;

  DecodedClip decode(FileBytes file, const ClipRequest& request) const;

  // Adds the output of the clips. On the GPU, `files` is the batch in which plain clips lie.
  void add_audio(RunContext& ctx, const std::vector<DecodedClip>& clips, const Batch& files) const;

 private:
  bool downmix_;
  DType dtype_;
  double quality_;
};

// Decodes each live sample's file, and in parallel. Plain files have a pass of their own, which is
// cheap enough to go ahead of other lanes' reading.
std::vector<DecodedClip> decode_clips(RunContext& ctx, const ClipDecoder& decoder,
                                      const std::function<FileBytes(int64_t)>& file_of,
                                      const std::function<ClipRequest(int64_t)>& request_of);

// Adds the output of their rates. It is made on the host on either device, so that it serves as an
// argument with no wait.
void add_rates(RunContext& ctx, const std::vector<DecodedClip>& clips);

ArgSpec audio_dtype_arg();

}  // namespace feedline
