#include "ops/augment/gaussian_blur.h"

#include <map>
#include <numeric>

#include "base/avx2.h"
#include "ops/augment/arguments.h"
#include "ops/image/image.h"
#include "ops/volume/blur.h"
#include "ops/volume/volume.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

constexpr int kLargestSigma = 1000;
constexpr int kLargestWindow = 8191;

void check_args(const GivenArgs& args) {
  require(args.has("sigma") || args.has("window_size"),
          "expected the argument 'sigma', 'window_size' or both");
}

const Registration kGaussianBlur(
    Schema("gaussian_blur",
           "Blurs with a Gaussian window along each axis but F and C, of which there may be one to "
           "three. Beyond its edges the input is mirrored, without repeating the edge.")
        .input(image_or_volume_input())
        .output({.name = "images", .doc = "The blurred images, in the input's layout."})
        .arg({.name = "sigma",
              .type = ArgType::kFloat,
              .doc = "The standard deviation in pixels, for each of those axes or one for all. 0 "
                     "stands for 0.15 * window_size + 0.35.",
              .default_value = 0.0,
              .per_sample = true,
              .max_count = 3,
              .min = 0,
              .max = kLargestSigma})
        .arg({.name = "window_size",
              .type = ArgType::kInt,
              .doc = "The window's odd number of pixels, for each axis or one for all. 0 "
                     "stands for 2 * ceil(3 * sigma) + 1.",
              .default_value = 0,
              .per_sample = true,
              .max_count = 3,
              .min = 0,
              .max = kLargestWindow})
        .arg(output_dtype_arg())
        .check(check_args)
        .cpu_and_gpu(run));

// The weights of a batch's windows. Equal windows share theirs.
class Windows {
 public:
  BlurWindow add(double sigma, double size, int64_t extent) {
    require(size == 0 || std::fmod(size, 2) == 1, "argument 'window_size' is ", size,
            ", expected an odd number");
    auto radius = static_cast<int32_t>(size == 0 ? std::ceil(3 * sigma) : size / 2);
    if (sigma == 0) sigma = 0.15 * size + 0.35;
    if (extent == 1) radius = 0;  // It has no neighbours to walk to.
    const auto [known, is_new] = firsts_.try_emplace({sigma, radius}, std::ssize(weights_));
    if (is_new) append(sigma, radius);
    return {known->second, radius};
  }

  const std::vector<float>& weights() const { return weights_; }

 private:
  void append(double sigma, int32_t radius) {
    std::vector<double> half(radius + 1);
    for (int32_t k = 0; k <= radius; ++k) half[k] = std::exp(-0.5 * (k / sigma) * (k / sigma));
    const double total = 2 * std::accumulate(half.begin(), half.end(), 0.0) - half[0];
    // Weights that could make denormal products would slow the CPU down, and add nothing.
    constexpr double kLeast = 1e-15;
    for (const double weight : half) weights_.push_back(weight < kLeast ? 0 : weight / total);
  }

  std::vector<float> weights_;
  std::map<std::pair<double, int32_t>, int64_t> firsts_;
};

// Weighs whole lines, so that the loops vectorize. `neighbours` gives where the next two begin.
template <class Access, class Neighbours>
void sum_lines(Access from, const std::byte* data, int64_t centre, std::span<const float> weights,
               std::span<float> sums, Neighbours neighbours) {
  float* __restrict__ sum = sums.data();
  const int64_t length = std::ssize(sums);
  for (int64_t j = 0; j < length; ++j) sum[j] = from.load(data, centre + j) * weights[0];
  for (const float weight : weights.subspan(1)) {
    const auto [before, after] = neighbours();
    for (int64_t j = 0; j < length; ++j) {
      sum[j] = add_pair(sum[j], from.load(data, before + j), from.load(data, after + j), weight);
    }
  }
}

// Continues a row for `radius` pixels on either side.
void mirror_ends(float* row, const Blur& sample) {
  for (int32_t c = 0; c < sample.channels; ++c) {
    const int32_t last = sample.row_length - sample.channels + c;
    MirrorWalk left = {c, -sample.channels, sample.row_length};
    MirrorWalk right = {last, sample.channels, sample.row_length};
    for (int64_t k = 1; k <= sample.x.radius; ++k) {
      row[c - k * sample.channels] = row[left.next()];
      row[last + k * sample.channels] = row[right.next()];
    }
  }
}

template <class In, class Out>
void blur_planes(const Blur& sample, const float* weights, In from, Out to) {
  const int64_t length = sample.row_length;
  const int64_t margin = int64_t{sample.x.radius} * sample.channels;
  const std::span y_weights(weights + sample.y.first_weight, sample.y.radius + 1);
  const std::span x_weights(weights + sample.x.first_weight, sample.x.radius + 1);
  std::vector<float> padded(length + 2 * margin);
  std::vector<float> result(length);
  with_avx2([&] {
    for (int64_t row = 0; row < sample.planes * sample.rows; ++row) {
      const auto y = static_cast<int32_t>(row % sample.rows);
      MirrorWalk up = {y, -1, sample.rows};
      MirrorWalk down = {y, 1, sample.rows};
      sum_lines(from, sample.in, row * length, y_weights, {&padded[margin], result.size()}, [&] {
        return std::pair((row - y + up.next()) * length, (row - y + down.next()) * length);
      });
      mirror_ends(&padded[margin], sample);
      int64_t distance = 0;
      sum_lines(Typed<float>(), std::as_bytes(std::span(padded)).data(), margin, x_weights, result,
                [&] {
                  distance += sample.channels;
                  return std::pair(margin - distance, margin + distance);
                });
      std::byte* out = sample.out;
      int64_t index = row * length;
      for (const float value : result) to.store(out, index++, value);
    }
  });
}

void blur_on_host(Blur sample, const float* weights, TypePair types) {
  if (types.both(DType::kUint8)) return blur_planes(sample, weights, Uint8s(), Uint8s());
  // Other types become floats once, not for each tap.
  std::vector<float> floats;
  if (types.from != DType::kFloat32) {
    floats.resize(sample.planes * sample.rows * sample.row_length);
    for (size_t i = 0; i < floats.size(); ++i) floats[i] = load_as<float>(types.from, sample.in, i);
    sample.in = std::as_bytes(std::span(floats)).data();
  }
  if (types.to == DType::kFloat32)
    return blur_planes(sample, weights, Typed<float>(), Typed<float>());
  blur_planes(sample, weights, Typed<float>(), Untyped<>{types.to});
}

void blur_images(RunContext& ctx) {
  const Batch& input = ctx.input();
  refuse_values_for_depth(ctx, "sigma");
  refuse_values_for_depth(ctx, "window_size");
  const TypePair types = types_of(ctx);
  const Numbers sigma = ctx.numbers("sigma");
  const Numbers size = ctx.numbers("window_size");

  Windows windows;
  std::vector<Blur> samples(ctx.size());
  const Batch& output = ctx.add_output({types.to, input.rank(), input.layout()}, [&](int64_t i) {
    const ImageAxes image = extents_of(input, i);
    const int64_t channels = input.layout().back() == 'C' ? image.channels : 1;
    const int64_t row_length = image.x * channels;
    require_fit(row_length <= kMaxImageExtent, "a row has ", row_length,
                " values, expected at most ", kMaxImageExtent);
    const BlurWindow y = windows.add(sigma.list(i).front(), size.list(i).front(), image.y);
    const BlurWindow x = windows.add(sigma.list(i).back(), size.list(i).back(), image.x);
    if (input.elements(i) == 0) return input.shape(i);
    samples[i] = {.in = input.data(i),
                  .planes = image.frames * image.channels / channels,
                  .rows = static_cast<int32_t>(image.y),
                  .row_length = static_cast<int32_t>(row_length),
                  .channels = static_cast<int32_t>(channels),
                  .y = y,
                  .x = x};
    return input.shape(i);
  });
  for (int64_t i = 0; i < ctx.size(); ++i) samples[i].out = output.data(i);

  if (ctx.on_gpu()) {
    blur_on_stream(std::move(samples), windows.weights(), types, ctx.work());
  } else {
    ctx.for_each_sample_in_parallel(
        [&](int64_t i) { blur_on_host(samples[i], windows.weights().data(), types); },
        [&](int64_t i) {
          return input.bytes(i) * (2 + samples[i].y.radius + samples[i].x.radius);
        });
  }
}

void run(RunContext& ctx) {
  if (std::ranges::count(image_input().layouts, ctx.input().layout()) != 0) return blur_images(ctx);
  Windows windows;
  blur_tensors(ctx, [&](double sigma, double size, int64_t extent) {
    const BlurWindow window = windows.add(sigma, size, extent);
    return std::span(windows.weights()).subspan(window.first_weight, window.radius + 1);
  });
}

}  // namespace
}  // namespace feedline
