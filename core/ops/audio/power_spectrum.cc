// `power_spectrum`: one Fourier transform along an axis. It is a spectrogram whose windows are the
// sample's lines, with no weights and no overlap.
#include <map>

#include "ops/audio/clip.h"
#include "ops/audio/spectrogram.h"

namespace feedline {
namespace {

// Samples with the same sizes share a plan, and a launch.
struct Sizes {
  int nfft = 0;
  int64_t step = 0;

  auto operator<=>(const Sizes&) const = default;
};

class Transform {
 public:
  Transform(const RunContext& ctx, Sizes sizes)
      : plan_(sizes.nfft), weights_(std::min<int64_t>(sizes.nfft, sizes.step), 1) {
    const auto place = [&](const auto& table) { return ctx.readable(table); };
    stft = {.fft = plan_.view(place),
            .window = place(weights_),
            .window_length = static_cast<int>(weights_.size()),
            .step = sizes.step,
            .magnitude = ctx.args().integer("power") == 1,
            .time_major = true,
            .channels_last = true};
  }
  Transform(const Transform&) = delete;
  Transform& operator=(const Transform&) = delete;

  Stft stft;
  std::vector<SpectrogramJob> jobs;

 private:
  FftPlan plan_;
  std::vector<float> weights_;
};

int axis_of(const RunContext& ctx) {
  const int64_t axis = ctx.args().integer("axis");
  const int rank = ctx.input().rank();
  require(axis >= -rank && axis < rank, "argument 'axis' is ", axis, ", but the input has ", rank,
          " axes");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Sizes sizes_of(const RunContext& ctx, const Shape& shape, int axis) {
  const int64_t length = shape[axis];
  const int64_t nfft = ctx.args().has("nfft") ? ctx.args().integer("nfft") : length;
  require_fit(nfft >= 1 && nfft <= kLargestFft, "axis ", axis, " has ", length,
              " values, expected 1 to ", kLargestFft, " unless 'nfft' is given");
  require_fit(shape.volume() <= INT32_MAX, "the sample has more than ", INT32_MAX, " values");
  if (length > nfft) {
    ctx.warn("nfft", cat("axis ", axis, " has ", length, " values, of which only the first ", nfft,
                         " count, as 'nfft' says; 'spectrogram' takes a window at a time"));
  }
  // A lone line reads zeros past its end, so those of all lengths are alike.
  const bool is_lone = shape.volume(0, axis) == 1 || length == 0;
  return {static_cast<int>(nfft), is_lone ? nfft : length};
}

void run(RunContext& ctx) {
  const int axis = axis_of(ctx);
  const Batch input = float_input(ctx);
  SampleType type = input.type();
  if (type.layout.find('f') == std::string::npos && type.layout.find('t') == size_t(axis)) {
    type.layout[axis] = 'f';
  }
  std::vector<Sizes> sizes(ctx.size());
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    Shape shape = input.shape(i);
    sizes[i] = sizes_of(ctx, shape, axis);
    shape[axis] = sizes[i].nfft / 2 + 1;
    require_fit(shape.volume() <= INT32_MAX, "the result has more than ", INT32_MAX, " values");
    return shape;
  });
  std::map<Sizes, Transform> transforms;
  std::vector<SpectrogramJob> jobs(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    if (output.elements(i) == 0) return;
    const Shape& shape = input.shape(i);
    jobs[i] = {.from = input.data<float>(i),
               .frames = shape.volume(0, axis + 1),
               .channels = static_cast<int>(shape.volume(axis + 1, shape.rank())),
               .to = output.data<float>(i),
               .windows = shape.volume(0, axis)};
    transforms.try_emplace(sizes[i], ctx, sizes[i]).first->second.jobs.push_back(jobs[i]);
  });
  if (ctx.on_gpu()) {
    for (const auto& [key, each] : transforms)
      spectrograms_on_stream(each.stft, each.jobs, ctx.work());
    return;
  }
  ctx.for_each_sample_in_parallel([&](int64_t i) {
    if (jobs[i].windows > 0) spectrogram_on_host(transforms.at(sizes[i]).stft, jobs[i]);
  });
}

const Registration kPowerSpectrum(
    Schema("power_spectrum",
           "Gives the power or the magnitude of the Fourier transform along one axis, as "
           "numpy.fft.rfft has it.")
        .input({.name = "data", .doc = "Integers or floats."})
        .output({.name = "spectrum",
                 .doc = "float32, with nfft // 2 + 1 values on that axis. If it was `t` in the "
                        "layout, it is now `f`."})
        .arg({.name = "nfft",
              .type = ArgType::kInt,
              .doc = "The size of the transform, to which the axis is padded with zeros or cut. By "
                     "default the axis's own.",
              .min = 1,
              .max = kLargestFft})
        .arg({.name = "axis",
              .type = ArgType::kInt,
              .doc = "The axis. A negative one counts from the end.",
              .default_value = -1,
              .min = -kMaxRank,
              .max = kMaxRank - 1})
        .arg({.name = "power",
              .type = ArgType::kInt,
              .doc = "2 for the power, 1 for the magnitude.",
              .default_value = 2,
              .min = 1,
              .max = 2})
        .cpu_and_gpu(run));

}  // namespace
}  // namespace feedline
