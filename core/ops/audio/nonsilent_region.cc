#include "ops/audio/nonsilent_region.h"

#include <array>

#include "ops/audio/clip.h"
#include "ops/audio/vectorized.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

const Registration kNonsilentRegion(
    Schema("nonsilent_region",
           "Finds what lies between a clip's leading and trailing silence. A frame is loud if the "
           "mean of the squared samples, in the window that ends there, is above 0 and reaches the "
           "cutoff. The region runs from the start of the first loud frame's window to the last "
           "loud frame, and is (0, 0) if there is none. NaN and infinity are loud.")
        .input(clip_input())
        .output({.name = "begin", .doc = "The region's first frame: an int32 scalar."})
        .output({.name = "length", .doc = "The region's length in frames: an int32 scalar."})
        .arg({.name = "cutoff_db",
              .type = ArgType::kFloat,
              .doc = "The least loud power, in decibels above `reference_power`.",
              .default_value = -60.0,
              .per_sample = true,
              .min = -1000,
              .max = 1000})
        .arg({.name = "reference_power",
              .type = ArgType::kFloat,
              .doc = "The power of 0 dB, in the square of the samples' own unit. 0 means that of "
                     "the clip's loudest window.",
              .default_value = 0.0,
              .per_sample = true,
              .min = 0})
        .arg({.name = "window_length",
              .type = ArgType::kInt,
              .doc = "The frames over which the power is averaged.",
              .default_value = 2048,
              .per_sample = true,
              .min = 1,
              .max = kLongestPowerWindow})
        .cpu_and_gpu(run));

std::vector<RegionSearch> plan(RunContext& ctx) {
  check_clips(ctx.input());
  const Batch input = float_input(ctx);
  const Numbers cutoff = ctx.numbers("cutoff_db");
  const Numbers reference = ctx.numbers("reference_power");
  const Numbers window = ctx.numbers("window_length");
  const auto scalar = [](int64_t) { return Shape(); };
  const Batch& begin = ctx.add_output({DType::kInt32, 0}, scalar);
  const Batch& length = ctx.add_output({DType::kInt32, 0}, scalar);
  std::vector<RegionSearch> searches(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    const ClipSize size = clip_size(input.shape(i));
    searches[i] = {.samples = input.data<float>(i),
                   .frames = size.frames,
                   .channels = size.channels,
                   .window = static_cast<int>(window.integer(i)),
                   .reference_power = reference.number(i),
                   .cutoff_ratio = std::pow(10, cutoff.number(i) / 10),
                   .begin = begin.data<int32_t>(i),
                   .length = length.data<int32_t>(i)};
  });
  return searches;
}

// Calls visit(frame, sum of the window that ends there) for the frames from `first` up to `end`.
template <class Visit>
void slide(const RegionSearch& search, const Quantizer& quantizer, int64_t first, int64_t end,
           const Visit& visit) {
  constexpr int64_t kStep = 1024;
  std::array<int64_t, kStep> entering;
  std::array<int64_t, kStep> leaving;
  int64_t sum = 0;
  for (int64_t at = std::max<int64_t>(first - search.window, 0); at < first; at += kStep) {
    const int64_t count = std::min(kStep, first - at);
    quantize_powers(search, quantizer, at, count, entering.data());
    for (int64_t k = 0; k < count; ++k) sum += entering[k];
  }
  for (int64_t at = first; at < end; at += kStep) {
    const int64_t count = std::min(kStep, end - at);
    const int64_t before = std::clamp<int64_t>(search.window - at, 0, count);
    std::fill_n(leaving.begin(), before, 0);
    quantize_powers(search, quantizer, at - search.window + before, count - before,
                    leaving.data() + before);
    quantize_powers(search, quantizer, at, count, entering.data());
    for (int64_t k = 0; k < count; ++k) visit(at + k, sum += entering[k] - leaving[k]);
  }
}

Quantizer find_threshold(const RegionSearch& search) {
  if (search.reference_power > 0) return search.searching(0, 0);
  const double peak = largest_power(search);
  int64_t loudest = 0;
  slide(search, search.measuring(peak), 0, search.frames,
        [&](int64_t, int64_t sum) { loudest = std::max(loudest, sum); });
  return search.searching(peak, loudest);
}

// From both ends inwards, so that the loud middle is left out.
void search_on_host(const RegionSearch& search) {
  const Quantizer quantizer = find_threshold(search);
  const int64_t least = search.least_loud_sum(quantizer);
  int64_t first = search.frames;
  int64_t end = 0;
  const auto search_stretch = [&](int64_t at) {
    bool found = false;
    slide(search, quantizer, at, std::min(at + search.stretch(), search.frames),
          [&](int64_t frame, int64_t sum) {
            if (sum < least) return;
            first = std::min(first, frame);
            end = std::max(end, frame + 1);
            found = true;
          });
    return found;
  };
  int64_t front = 0;
  while (front < search.frames && !search_stretch(front)) front += search.stretch();
  int64_t back = round_up(search.frames, search.stretch()) - search.stretch();
  while (back > front && !search_stretch(back)) back -= search.stretch();
  search.report(first, end);
}

void run(RunContext& ctx) {
  const std::vector<RegionSearch> searches = plan(ctx);
  if (ctx.on_gpu()) return search_on_stream(searches, ctx.work());
  ctx.for_each_sample_in_parallel([&](int64_t i) { search_on_host(searches[i]); });
}

}  // namespace
}  // namespace feedline
