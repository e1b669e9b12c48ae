// A sample of any layout as a run of planes, and the arguments that the filters share.
#pragma once

#include <string_view>

#include "op/run_context.h"
#include "ops/filters/border.h"

namespace feedline::filters {

// A plane is one frame with its interleaved channels or, if channels come first, one of them.
struct Planes {
  int64_t elements() const { return int64_t{depth} * height * width * channels; }
  int64_t frame_of(int64_t plane) const { return plane / planes_per_frame % frames; }
  int64_t channel_of(int64_t plane) const {
    return plane / planes_per_channel % (all_channels / channels);
  }

  int64_t count = 1;
  int64_t frames = 1;
  int64_t all_channels = 1;
  int64_t planes_per_frame = 1;
  int64_t planes_per_channel = 1;
  int32_t depth = 1;
  int32_t height = 1;
  int32_t width = 1;
  int32_t channels = 1;  // In one plane.
};

// The axes of a layout that are neither frames nor channels.
class SpatialAxes {
 public:
  // Throws unless there are from `least` to `most` of them, with nothing else between.
  explicit SpatialAxes(const SampleType& type, int least = 2, int most = 2);

  int first() const { return first_; }
  int count() const { return count_; }

  // Refuses a shape whose rows or columns could not be counted in 32 bits.
  Planes planes_of(const Shape& shape) const;

 private:
  std::string layout_;
  int first_;
  int count_;
};

// For an input that has a value for each sample, or for each frame as `per_frame` marks it.
class FrameValues {
 public:
  explicit FrameValues(Batch batch);

  const Batch& batch() const { return batch_; }
  int rank() const { return batch_.rank() - per_frame_; }

  // Of one value. Throws unless there is one for all the frames or one for each.
  Shape shape(int64_t sample, int64_t frames, const char* input) const;
  const std::byte* data(int64_t sample, int64_t frame) const;

 private:
  Batch batch_;
  bool per_frame_;
};

// Throws unless the batch has uint8 images whose channels come last.
void require_interleaved_bytes(const Batch& images);
InputSpec interleaved_bytes_input(const char* doc);

ArgSpec border_mode_arg(const char* doc);

// By OpenCV's names, or by those of `filter`.
Border border_named(std::string_view name);

// The same operator, under the name that it has or had in DALI.
Schema as_experimental(Schema schema);

}  // namespace feedline::filters
