// `spec_augment`: masks random stretches of time and bands of frequency.
#include <algorithm>

#include "ops/audio/averages.h"
#include "ops/audio/clip.h"
#include "ops/common/elements.cuh"

namespace feedline {
namespace {

// What a sample's tables say of each place on the time and the frequency axis.
enum Mark : uint8_t { kKept, kMasked, kPadding };

// The sample ends in two axes, its rows and columns. One is time, and the other frequency.
struct Masking {
  const float* from;
  Divisor rows;
  Divisor columns;
  const Mark* marks;  // The rows', and then the columns'.
  const float* fill;  // Null for zero.

  FDL_HOST_DEVICE float operator()(int64_t index) const {
    const int64_t line = columns.quotient(index);
    const int64_t column = index - line * columns.value();
    if ((marks[rows.remainder(line)] | marks[rows.value() + column]) != kMasked) return from[index];
    return fill != nullptr ? *fill : 0;
  }
};

bool time_is_last(const Batch& input) {
  require(input.rank() >= 2, "the input has ", input.rank(), " axes, expected frequency and time");
  const std::string& layout = input.layout();
  require(layout.empty() || layout.ends_with("ft") || layout.ends_with("tf"),
          "the input's layout is '", layout, "', expected one that ends in 'ft' or 'tf'");
  return !layout.ends_with("tf");
}

// torchaudio's draws: a width below the limit, and then a start, both rounded toward zero.
void draw_masks(Random& random, int64_t count, int64_t limit, double share, Mark* marks,
                int64_t extent) {
  const auto size = static_cast<double>(extent);
  if (share < 1) limit = std::min(limit, static_cast<int64_t>(size * share));
  for (int64_t k = 0; k < count; ++k) {
    const double width = random.uniform() * static_cast<double>(limit);
    const auto start = static_cast<int64_t>(random.uniform() * (size - width));
    const int64_t end = std::min(start + static_cast<int64_t>(width), extent);
    for (int64_t i = std::max<int64_t>(start, 0); i < end; ++i) marks[i] = kMasked;
  }
}

// The mean of all but the padding.
Average mean_of(const Batch& input, int64_t sample, int time_axis, int64_t length) {
  const Shape& shape = input.shape(sample);
  const int64_t inner = shape.volume(time_axis + 1, shape.rank());
  return {.sample = sample,
          .from = input.data<float>(sample),
          .count = shape.volume(0, time_axis) * length * inner,
          .run = Divisor(std::max<int64_t>(length * inner, 1)),
          .run_stride = shape[time_axis] * inner};
}

void run(RunContext& ctx) {
  const bool time_last = time_is_last(ctx.input());
  const Batch input = float_input(ctx);
  const Args& args = ctx.args();
  const int rank = input.rank();
  const int time_axis = time_last ? rank - 1 : rank - 2;
  const double share = args.floats("p")[0];
  const Numbers lengths = ctx.numbers("length");
  const Numbers time_masks = ctx.numbers("n_time_masks");
  const Numbers time_limit = ctx.numbers("time_mask_param");
  const Numbers band_masks = ctx.numbers("n_freq_masks");
  const Numbers band_limit = ctx.numbers("freq_mask_param");
  std::vector<Mark> marks;
  std::vector<Average> means;
  std::vector<size_t> first_mark(ctx.size());
  std::vector<size_t> mean_index(ctx.size());
  const Batch& output = ctx.add_output(input.type(), [&](int64_t i) {
    const Shape& shape = input.shape(i);
    const int64_t frames = shape[time_axis];
    const int64_t length = lengths ? std::min(lengths.integer(i), frames) : frames;
    const int64_t counts[] = {time_masks.integer(i), band_masks.integer(i)};
    const int64_t limits[] = {time_limit.integer(i), band_limit.integer(i)};
    if (input.elements(i) == 0) return shape;
    first_mark[i] = marks.size();
    marks.resize(marks.size() + shape[rank - 2] + shape[rank - 1], kKept);
    Mark* rows = &marks[first_mark[i]];
    Mark* columns = rows + shape[rank - 2];
    Mark* times = time_last ? columns : rows;
    Random random = ctx.random(i);
    draw_masks(random, counts[0], limits[0], share, times, length);
    draw_masks(random, counts[1], limits[1], share, time_last ? rows : columns,
               shape[time_last ? rank - 2 : rank - 1]);
    std::fill(times + length, times + frames, kPadding);
    mean_index[i] = means.size();
    if (!args.flag("zero_masking")) means.push_back(mean_of(input, i, time_axis, length));
    return shape;
  });
  const float* fills = means.empty() ? nullptr : compute_averages(ctx, means);
  const Mark* tables = ctx.readable(marks);
  generate_elements(ctx, output, [&](int64_t i) {
    const Shape& shape = input.shape(i);
    return Masking{.from = input.data<float>(i),
                   .rows = Divisor(std::max<int64_t>(shape[rank - 2], 1)),
                   .columns = Divisor(std::max<int64_t>(shape[rank - 1], 1)),
                   .marks = tables + first_mark[i],
                   .fill = fills != nullptr ? fills + mean_index[i] : nullptr};
  });
}

ArgSpec count_arg(const char* name, int default_value, double max, const char* doc) {
  return {.name = name,
          .type = ArgType::kInt,
          .doc = doc,
          .default_value = default_value,
          .per_sample = true,
          .min = 0,
          .max = max};
}

const Registration kSpecAugment(
    Schema("spec_augment",
           "Masks random stretches of time and bands of frequency, as torchaudio's SpecAugment "
           "does for one clip. The defaults are the policy for LibriSpeech with two masks.")
        .input({.name = "features",
                .doc = "Its last two axes are frequency and time, or in a layout that ends in "
                       "`tf` time and frequency. Earlier axes share the masks."})
        .output({.name = "features", .doc = "The same shapes and layout, as float32."})
        .arg(count_arg("n_time_masks", 2, 1000, "The number of stretches of time."))
        .arg(count_arg("time_mask_param", 100, INT32_MAX, "A stretch is shorter than this."))
        .arg(count_arg("n_freq_masks", 2, 1000, "The number of bands."))
        .arg(count_arg("freq_mask_param", 27, INT32_MAX, "A band is narrower than this."))
        .arg({.name = "p",
              .type = ArgType::kFloat,
              .doc = "The largest share of its axis that one mask may cover.",
              .default_value = 1.0,
              .min = 0,
              .max = 1})
        .arg({.name = "zero_masking",
              .type = ArgType::kBool,
              .doc = "Whether masks are 0, instead of the sample's mean.",
              .default_value = false})
        .arg({.name = "length",
              .type = ArgType::kInt,
              .doc = "How much of the time axis is not padding. The rest is neither masked nor "
                     "counted. By default all of it.",
              .per_sample = true,
              .min = 0})
        .random()
        .cpu_and_gpu(run));

}  // namespace
}  // namespace feedline
