#include "ops/video/selection.h"

#include <algorithm>

#include "base/error.h"

namespace feedline {

ArgSpec pad_mode_arg(const char* default_mode) {
  return {.name = "pad_mode",
          .type = ArgType::kString,
          .doc =
              "What follows a video ABC: `none` nothing, `constant` frames of `fill_value`, "
              "`edge` or `repeat` CCC, `symmetric` or `reflect_1001` CBA, and `reflect` or "
              "`reflect_101` BA.",
          .default_value = default_mode,
          .choices = {"none", "constant", "edge", "repeat", "symmetric", "reflect_1001", "reflect",
                      "reflect_101"}};
}

PadMode pad_mode_from(const Args& args) {
  const std::string& mode = args.string("pad_mode");
  if (mode == "none") return PadMode::kNone;
  if (mode == "constant") return PadMode::kConstant;
  if (mode == "edge" || mode == "repeat") return PadMode::kEdge;
  return mode == "symmetric" || mode == "reflect_1001" ? PadMode::kSymmetric : PadMode::kReflect;
}

int64_t padded_frame(int64_t frame, FrameSpan span, PadMode mode) {
  if (frame < span.end) return frame;
  if (mode == PadMode::kConstant) return kFillFrame;
  if (mode == PadMode::kEdge || span.size() == 1) return span.end - 1;
  const int64_t repeats_ends = mode == PadMode::kSymmetric ? 1 : 0;
  const int64_t period = 2 * (span.size() - 1 + repeats_ends);
  const int64_t phase = (frame - span.first) % period;
  return span.first + std::min(phase, period - phase - repeats_ends);
}

std::vector<int64_t> strided_frames(int64_t first, int64_t count, int64_t stride, FrameSpan span,
                                    PadMode mode) {
  if (mode == PadMode::kNone) {
    count = std::clamp<int64_t>(div_up(span.end - first, stride), 0, count);
  }
  if (count > kMostClipFrames) {
    fail(Status::kBadData, "the clip would have ", count, " frames; the limit is ", kMostClipFrames,
         ", so take it in parts");
  }
  std::vector<int64_t> frames(count);
  for (int64_t k = 0; k < count; ++k) frames[k] = padded_frame(first + k * stride, span, mode);
  return frames;
}

std::vector<ArgSpec> ClipSampler::args() {
  return {
      {.name = "num_frames",
       .type = ArgType::kInt,
       .doc = "Takes one clip of this many frames from each video, as `sampling` says. A "
              "video that is too short repeats its last frame.",
       .min = 1,
       .max = kMostClipFrames},
      {.name = "sampling",
       .type = ArgType::kString,
       .doc = "Where that clip lies. `random` and `center` take frames that are `stride` apart, "
              "or at `fps`. `uniform` spreads them from the first frame to the last, and "
              "`segments` draws one from each of `num_frames` equal parts.",
       .default_value = "random",
       .choices = {"random", "center", "uniform", "segments"}},
      {.name = "fps",
       .type = ArgType::kFloat,
       .doc = "In place of `stride`: takes the frames that are on show this many times a "
              "second, whatever the video's own rate.",
       .min = 1e-6,
       .max = 1e6}};
}

void ClipSampler::check(const GivenArgs& given) {
  given.at_most_one_of({"stride", "fps"});
  if (!given.has("num_frames")) {
    require(!given.has("fps"), "argument 'fps' needs 'num_frames'");
    return given.warn_if_given("sampling", "without 'num_frames'");
  }
  const std::string& sampling = given.values.string("sampling");
  if (sampling != "uniform" && sampling != "segments") return;
  for (const char* name : {"stride", "fps"}) {
    given.warn_if_given(name, cat("with sampling='", sampling, "'"));
  }
}

ClipSampler::ClipSampler(const Args& args)
    : count_(args.integer("num_frames")),
      sampling_(args.string("sampling")),
      fps_(args.has("fps") ? args.floats("fps")[0] : 0) {}

int64_t ClipSampler::start_among(int64_t count, Random& random) const {
  if (count <= 1) return 0;
  return sampling_ == "center" ? (count - 1) / 2 : random.below(count);
}

std::vector<int64_t> ClipSampler::frames_by_time(std::span<const double> times,
                                                 Random& random) const {
  // Matroska rounds its times to milliseconds.
  constexpr double kRounding = 0.0011;
  const double slack = std::min(kRounding, 0.25 / fps_);
  const auto shown_by = [&](double time) {
    return std::ranges::upper_bound(times, time + slack) - times.begin();
  };
  const double length = static_cast<double>(count_ - 1) / fps_;
  const double start = times[start_among(shown_by(times.back() - length), random)];
  std::vector<int64_t> frames(count_);
  for (int64_t k = 0; k < count_; ++k) {
    frames[k] = shown_by(start + static_cast<double>(k) / fps_) - 1;
  }
  return frames;
}

std::vector<int64_t> ClipSampler::frames(const VideoIndex& index, FrameSpan span, int64_t stride,
                                         Random random) const {
  const int64_t size = span.size();
  const bool spreads = sampling_ == "uniform" || sampling_ == "segments";
  if (spreads && size <= count_) return strided_frames(span.first, count_, 1, span, PadMode::kEdge);
  if (!spreads && fps_ == 0) {
    const int64_t first = span.first + start_among(size - (count_ - 1) * stride, random);
    return strided_frames(first, count_, stride, span, PadMode::kEdge);
  }
  std::vector<int64_t> frames(count_);
  if (sampling_ == "segments") {
    for (int64_t k = 0; k < count_; ++k) {
      const int64_t first = k * size / count_;
      frames[k] = first + random.below((k + 1) * size / count_ - first);
    }
  } else if (sampling_ == "uniform") {
    for (int64_t k = 1; k < count_; ++k) frames[k] = k * (size - 1) / (count_ - 1);
  } else {
    frames = frames_by_time(std::span(index.timestamps).subspan(span.first, size), random);
  }
  for (int64_t& frame : frames) frame += span.first;
  return frames;
}

}  // namespace feedline
