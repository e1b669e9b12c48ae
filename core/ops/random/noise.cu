// `noise.gaussian`, `noise.shot` and `noise.salt_and_pepper`. Each element takes the draw of its
// own index, and is computed in double precision.
#include "ops/common/divisor.h"
#include "ops/common/elements.cuh"
#include "ops/common/mistakes.h"
#include "ops/random/distribution.h"
#include "ops/random/poisson.h"

namespace feedline::draws {
namespace {

void run_gaussian(RunContext& ctx);
void run_shot(RunContext& ctx);
void run_salt_and_pepper(RunContext& ctx);

Schema noise(const char* name, const char* doc, Kernel kernel) {
  return Schema(name, doc)
      .input({.name = "data", .doc = "Samples of any type and shape."})
      .output({.name = "data",
               .doc = "The same shapes, type and layout. Integers are rounded and saturate."})
      .random()
      .cpu_and_gpu(std::move(kernel));
}

ArgSpec number_arg(const char* name, const char* doc, std::optional<Value> default_value,
                   double min = -HUGE_VAL, double max = HUGE_VAL) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = std::move(default_value),
          .per_sample = true,
          .min = min,
          .max = max};
}

const Registration kGaussian(
    noise("noise.gaussian", "Adds normally distributed noise to each element.", run_gaussian)
        .arg(number_arg("mean", "The noise's mean, in the input's units.", 0.0))
        .arg(number_arg("stddev", "Its standard deviation.", 1.0, 0)));

const Registration kShot(
    noise("noise.shot",
          "Replaces each element with `factor` times a draw from the Poisson distribution whose "
          "mean is the element over `factor`, as a sensor that counts photons would. Negative "
          "elements become 0.",
          run_shot)
        .arg(number_arg("factor",
                        "The value of one event, in the input's units. More gives more noise, and "
                        "0 gives none.",
                        20.0, 0)));

const Registration kSaltAndPepper(
    noise("noise.salt_and_pepper", "Sets random pixels to one of two values.", run_salt_and_pepper)
        .arg(number_arg("prob", "The chance that a pixel is set.", 0.05, 0, 1))
        .arg(number_arg("salt_vs_pepper", "The share of those that get `salt_val`.", 0.5, 0, 1))
        .arg(number_arg("salt_val", "By default an integer type's largest value, or 1.", {}))
        .arg(number_arg("pepper_val", "By default an integer type's least value, or -1.", {}))
        .arg({.name = "per_channel",
              .type = ArgType::kBool,
              .doc = "Draw for each channel by itself. The channels are the axis C, or the last "
                     "of three or more axes without a layout.",
              .default_value = false}));

struct Source {
  const std::byte* data;
  DType dtype;

  FDL_HOST_DEVICE double operator[](int64_t index) const {
    return load_as<double>(dtype, data, index);
  }
};

struct Gaussian {
  static constexpr int kCost = 2 * kCostOfDraw;
  Source source;
  Random random;
  double mean;
  double stddev;

  FDL_HOST_DEVICE double operator()(int64_t index) const {
    return source[index] + (mean + stddev * standard_normal(random.bits_at(index)));
  }
};

struct Shot {
  static constexpr int kCost = 4 * kCostOfDraw;
  Source source;
  Random random;
  double factor;

  // Out of line, as it is long, and would be compiled into each of the loops.
  [[gnu::noinline]] FDL_HOST_DEVICE double operator()(int64_t index) const {
    const double value = source[index];
    if (factor == 0) return value;
    if (value <= 0) return 0;
    const double mean = value / factor;
    return mean < HUGE_VAL ? poisson(random.bits_at(index), mean) * factor : value;
  }
};

struct SaltAndPepper {
  static constexpr int kCost = kCostOfDraw;
  Source source;
  Random random;
  Divisor channel_stride;
  Divisor channels;
  double chance;
  double chance_of_salt;
  double salt;
  double pepper;

  FDL_HOST_DEVICE double operator()(int64_t index) const {
    const int64_t channel = channels.remainder(channel_stride.quotient(index));
    const double draw = random.uniform_at(index - channel * channel_stride.value());
    if (draw >= chance) return source[index];
    return draw < chance_of_salt ? salt : pepper;
  }
};

// `function_of(sample, source, random)` gives a sample's function.
template <class FunctionOf>
void add_noisy(RunContext& ctx, const FunctionOf& function_of) {
  const Batch& input = ctx.input();
  generate_elements(ctx, add_output_like(ctx, input, input.dtype()), [&](int64_t i) {
    return function_of(i, Source{input.data(i), input.dtype()}, ctx.random(i));
  });
}

void run_gaussian(RunContext& ctx) {
  const Numbers mean = ctx.numbers("mean");
  const Numbers stddev = ctx.numbers("stddev");
  // One that is drawn for each sample may well be small at times.
  if (ctx.per_sample("stddev") == nullptr) warn_if_meant_for_unit_range(ctx, "stddev");
  add_noisy(ctx, [&](int64_t i, Source source, Random random) {
    return Gaussian{source, random, mean.number(i), stddev.number(i)};
  });
}

void run_shot(RunContext& ctx) {
  const Numbers factor = ctx.numbers("factor");
  add_noisy(ctx, [&](int64_t i, Source source, Random random) {
    return Shot{source, random, factor.number(i)};
  });
}

// The axis whose elements share a draw.
std::optional<int> shared_axis(const RunContext& ctx) {
  const Batch& input = ctx.input();
  if (ctx.args().flag("per_channel")) return std::nullopt;
  if (input.layout().empty() && input.rank() >= 3) return input.rank() - 1;
  const size_t named = input.layout().find('C');
  return named != std::string::npos ? std::optional<int>(named) : std::nullopt;
}

void run_salt_and_pepper(RunContext& ctx) {
  const Batch& input = ctx.input();
  for (const char* name : {"salt_val", "pepper_val"}) warn_if_lost_in(ctx, name, input.dtype());
  const Numbers chance = ctx.numbers("prob");
  const Numbers share_of_salt = ctx.numbers("salt_vs_pepper");
  const Numbers salt = ctx.numbers("salt_val");
  const Numbers pepper = ctx.numbers("pepper_val");
  const double largest = is_floating(input.dtype()) ? 1 : HUGE_VAL;  // Integers saturate.
  const double least = input.dtype() == DType::kBool ? 0 : -largest;
  const std::optional<int> axis = shared_axis(ctx);
  add_noisy(ctx, [&](int64_t i, Source source, Random random) {
    const Shape& shape = input.shape(i);
    const bool shares = axis && input.elements(i) > 0;
    return SaltAndPepper{source,
                         random,
                         Divisor(shares ? shape.volume(*axis + 1, shape.rank()) : 1),
                         Divisor(shares ? shape[*axis] : 1),
                         chance.number(i),
                         chance.number(i) * share_of_salt.number(i),
                         salt ? salt.number(i) : largest,
                         pepper ? pepper.number(i) : least};
  });
}

}  // namespace
}  // namespace feedline::draws
