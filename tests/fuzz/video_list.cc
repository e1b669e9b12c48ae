// The video readers' file lists, with their ranges of seconds or frames.
#include "ops/video/video_list.h"

#include "target.h"

void feedline::check(std::string_view input) {
  static const Store store(local_file_system());
  VideoIndex index;
  index.timestamps = {-0.5, 0, 0.04, 3, 3.5};
  index.end_time = 4;
  Args args;
  args.set("file_list", as_file(input).c_str());
  args.set("file_root", "files");
  args.set("file_list_format", input.size() % 2 == 0 ? "frames" : "timestamps");
  args.set("file_list_rounding", input.size() % 4 < 2 ? "all_up" : "all_down");
  args.set("file_list_include_end", input.size() % 8 < 4);
  VideoList list;
  const auto read = [&] { list = list_videos(store, args); };
  if (!accepts({Status::kInvalidArgument, Status::kNotFound}, read)) return;
  const int64_t count = list.listing.paths.size();
  expect(count > 0 && count == std::ssize(list.listing.labels),
         "there are files, each with a label");
  expect(list.ranges.empty() || count == std::ssize(list.ranges), "all have ranges, or none");
  for (int64_t i = 0; i < count; ++i) {
    const auto [first, end] = list.span_of(i, index);
    expect(0 <= first && first <= end && end <= index.num_frames(), "a range lies in its video");
  }
}
