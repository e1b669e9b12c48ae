#include "ops/video/video_list.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/list_syntax.h"
#include "io/memory_file.h"
#include "ops/readers/file_kinds.h"
#include "ops/readers/listing_args.h"

namespace feedline {
namespace {

// A line's name, and the up to three numbers after it.
struct Row {
  std::string_view name;
  std::vector<double> numbers;
};

Row parse_row(std::string_view line) {
  Row row = {list_syntax::trimmed(line)};
  while (row.numbers.size() < 3) {
    const size_t gap = row.name.find_last_of(list_syntax::kSeparators);
    if (gap == std::string_view::npos) break;
    const char* end = row.name.data() + row.name.size();
    double number = 0;
    const auto [stop, error] = std::from_chars(row.name.data() + gap + 1, end, number);
    if (error != std::errc() || stop != end || !std::isfinite(number)) break;
    row.numbers.insert(row.numbers.begin(), number);
    row.name = list_syntax::trimmed(row.name.substr(0, gap));
  }
  return row;
}

// A list of "name label start end". If no line has a range, the result has none and no files.
VideoList read_ranges(const FileSystem& files, const std::string& path, const std::string& root) {
  const std::unique_ptr<File> file = read_into_memory(files, path);
  std::string text(file->version().size, '\0');
  file->read(0, text.data(), std::ssize(text));
  std::vector<Row> rows;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = list_syntax::first_line(rest);
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (Row row = parse_row(line); !row.name.empty()) rows.push_back(std::move(row));
  }
  const auto has_range = [](const Row& row) { return row.numbers.size() > 1; };
  if (std::ranges::none_of(rows, has_range)) return {};
  VideoList list = {.listing = {.paths = {.root = root}}};
  for (Row& row : rows) {
    require(!row.numbers.empty() && row.numbers[0] == std::rint(row.numbers[0]) &&
                std::abs(row.numbers[0]) <= INT32_MAX,
            "its line for '", row.name, "' has no whole label, expected 'name label start end'");
    row.numbers.resize(3);
    list.listing.add(list_syntax::unquoted(row.name), static_cast<int64_t>(row.numbers[0]));
    list.ranges.push_back({row.numbers[1], row.numbers[2]});
  }
  return list;
}

VideoList find_videos(const Store& store, const Args& args) {
  Args as_for_files = args;
  as_for_files.set("kind", "video");
  as_for_files.set("case_sensitive_filter", false);
  if (args.has("filenames")) as_for_files.set("files", *args.find("filenames"));
  if (args.has("labels") && args.integers("labels").empty()) as_for_files.erase("labels");
  if (args.has("file_list")) {
    const std::string& path = args.string("file_list");
    const std::string root = args.has("file_root") ? args.string("file_root") : folder_of(path);
    try {
      VideoList list = store.call(
          [path, root](const FileSystem& files) { return read_ranges(files, path, root); });
      if (!list.ranges.empty()) return list;
    } catch (const Error& error) {
      throw error.within(cat("the file list '", path, "'"));
    }
  }
  if (auto named = list_named_files(store, as_for_files, {patterns_of_kind(as_for_files)}, true)) {
    return {std::move(*named)};
  }
  return {store.call([search = search_for_samples(as_for_files)](const FileSystem& files) {
    return list_classes(files, search, {});
  })};
}

ArgSpec flag_arg(const char* name, const char* doc, bool usual) {
  return {.name = name, .type = ArgType::kBool, .doc = doc, .default_value = usual};
}

}  // namespace

FrameSpan VideoList::span_of(int64_t file, const VideoIndex& index) const {
  const int64_t count = index.num_frames();
  if (ranges.empty()) return {0, count};
  const std::vector<double>& times = index.timestamps;
  const auto frame_at = [&](double place, bool rounds_up) -> int64_t {
    if (counts_frames) {
      if (place < 0) place += static_cast<double>(count);
      return std::llround(std::clamp<double>(rounds_up ? std::ceil(place) : std::floor(place), 0,
                                             static_cast<double>(count)));
    }
    constexpr double kRounding = 1e-6;
    const double time = place + (place < 0 ? index.end_time : times[0]);
    if (time + kRounding >= index.end_time) return count;
    if (rounds_up) return std::ranges::lower_bound(times, time - kRounding) - times.begin();
    return std::max<int64_t>(std::ranges::upper_bound(times, time + kRounding) - times.begin() - 1,
                             0);
  };
  const auto [start, end] = ranges[file];
  const int64_t first = frame_at(start, rounds_start_up);
  const int64_t stop = end == 0 ? count : frame_at(end, rounds_end_up) + (includes_end ? 1 : 0);
  return {first, std::clamp(stop, first, count)};
}

std::vector<ArgSpec> video_list_args(bool is_experimental) {
  std::vector<ArgSpec> specs = {
      {.name = "file_root",
       .type = ArgType::kString,
       .doc = "A folder with a folder of videos for each class, or a flat folder, whose labels "
              "are 0. With `filenames` or `file_list`, what their names are relative to.",
       .is_path = true},
      {.name = "filenames",
       .type = ArgType::kString,
       .doc = "The videos to read.",
       .max_count = kAnyCount,
       .is_path = true},
      {.name = "file_list",
       .type = ArgType::kString,
       .doc = "A text file with `name label`, and maybe `start end`, on each line. Those are "
              "seconds from the first frame; negative ones count from the end, and an end of 0 is "
              "the video's. Without `file_root`, names are relative to the list's folder.",
       .is_path = true},
      {.name = "labels",
       .type = ArgType::kInt,
       .doc = "One for each of `filenames`. An empty list stands for their indices.",
       .min_count = 0,
       .max_count = kAnyCount,
       .min = INT32_MIN,
       .max = INT32_MAX},
      {.name = "file_filters",
       .type = ArgType::kString,
       .doc = "Shell patterns for the files of `file_root`. By default the extensions of videos.",
       .max_count = kAnyCount}};
  if (!is_experimental) {
    specs.push_back(
        flag_arg("file_list_frame_num", "Whether the list's ranges are frame numbers.", false));
    specs.push_back(flag_arg("file_list_include_preceding_frame",
                             "Whether times in the list are rounded outward to frames, rather than "
                             "inward.",
                             false));
    return specs;
  }
  specs.push_back({.name = "file_list_format",
                   .type = ArgType::kString,
                   .doc = "What the list's ranges count.",
                   .default_value = "timestamps",
                   .choices = {"timestamps", "frames"}});
  specs.push_back({.name = "file_list_rounding",
                   .type = ArgType::kString,
                   .doc = "How they are rounded to frames.",
                   .default_value = "start_down_end_up",
                   .choices = {"start_down_end_up", "start_up_end_down", "all_up", "all_down"}});
  specs.push_back(flag_arg("file_list_include_end", "Whether a range holds its end.", true));
  return specs;
}

void check_video_list_args(const GivenArgs& given) {
  require(given.has("file_root") || given.has("filenames") || given.has("file_list"),
          "one of the arguments 'file_root', 'filenames' and 'file_list' is required");
  given.at_most_one_of({"filenames", "file_list", "file_filters"});
  if (!given.has("labels")) return;
  require(given.has("filenames"), "argument 'labels' needs 'filenames'");
  const size_t labels = given.values.integers("labels").size();
  const size_t files = given.values.strings("filenames").size();
  require(labels == 0 || labels == files, "argument 'labels' has ", labels,
          " values, expected one for each of the ", files, " files");
}

VideoList list_videos(const Store& store, const Args& args) {
  VideoList list = find_videos(store, args);
  if (args.has("file_list_format")) {
    const std::string& rounding = args.string("file_list_rounding");
    list.counts_frames = args.string("file_list_format") == "frames";
    list.rounds_start_up = rounding == "all_up" || rounding == "start_up_end_down";
    list.rounds_end_up = rounding == "all_up" || rounding == "start_down_end_up";
    list.includes_end = args.flag("file_list_include_end");
  } else {
    list.counts_frames = args.flag("file_list_frame_num");
    list.rounds_end_up = !list.counts_frames && args.flag("file_list_include_preceding_frame");
    list.rounds_start_up = !list.rounds_end_up;
  }
  return list;
}

}  // namespace feedline
