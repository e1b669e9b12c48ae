// Which of a video's frames make a clip.
#pragma once

#include <vector>

#include "codec/video.h"
#include "op/random.h"
#include "op/schema.h"

namespace feedline {

constexpr int64_t kMostClipFrames = 1 << 16;

// In a list of frame numbers: a frame that is filled with a constant.
constexpr int64_t kFillFrame = -1;

// The frames from `first` up to, not including, `end`.
struct FrameSpan {
  int64_t first = 0;
  int64_t end = 0;

  int64_t size() const { return end - first; }
};

// What stands for a frame past the end.
enum class PadMode : uint8_t { kNone, kConstant, kEdge, kSymmetric, kReflect };

ArgSpec pad_mode_arg(const char* default_mode);
PadMode pad_mode_from(const Args& args);

// `count` frames, `stride` apart, padded past the span's end. Refuses more than kMostClipFrames.
std::vector<int64_t> strided_frames(int64_t first, int64_t count, int64_t stride, FrameSpan span,
                                    PadMode mode);

// The frame itself if it lies in the span. `mode` is not kNone.
int64_t padded_frame(int64_t frame, FrameSpan span, PadMode mode);

// The arguments `num_frames`, `sampling` and `fps`, which choose one clip of each video.
class ClipSampler {
 public:
  static std::vector<ArgSpec> args();
  static void check(const GivenArgs& given);

  explicit ClipSampler(const Args& args);

  std::vector<int64_t> frames(const VideoIndex& index, FrameSpan span, int64_t stride,
                              Random random) const;

 private:
  std::vector<int64_t> frames_by_time(std::span<const double> times, Random& random) const;
  int64_t start_among(int64_t count, Random& random) const;

  int64_t count_;
  std::string sampling_;
  double fps_;
};

}  // namespace feedline
