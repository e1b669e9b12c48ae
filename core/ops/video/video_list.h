// The videos of a reader: their files, their labels, and the part of each that counts.
#pragma once

#include "io/listing.h"
#include "io/store.h"
#include "ops/video/selection.h"

namespace feedline {

// As a file list gives it. Negative values count from the end, and an `end` of 0 is the end.
struct ListedRange {
  double start = 0;
  double end = 0;
};

struct VideoList {
  Listing listing;
  std::vector<ListedRange> ranges;  // For each file, or empty.

  // How ranges become frames.
  bool counts_frames = false;  // Or else seconds, from the first frame.
  bool rounds_start_up = true;
  bool rounds_end_up = false;
  bool includes_end = false;

  // It may be empty.
  FrameSpan span_of(int64_t file, const VideoIndex& index) const;
};

// DALI's experimental reader has other arguments for the ranges.
std::vector<ArgSpec> video_list_args(bool is_experimental);
void check_video_list_args(const GivenArgs& given);

// It opens no video.
VideoList list_videos(const Store& store, const Args& args);

}  // namespace feedline
