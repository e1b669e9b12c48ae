// `random.coin_flip`, `random.uniform` and `random.normal`. Each element takes the draw of its own
// index. Stored results depend on every bit, so the arithmetic must never change.
#include "data/element.h"
#include "op/common_args.h"
#include "ops/common/elements.cuh"
#include "ops/random/distribution.h"
#include "ops/random/normal.h"

namespace feedline::draws {
namespace {

void run_coin_flip(RunContext& ctx);
void run_uniform(RunContext& ctx);
void run_normal(RunContext& ctx);

Schema distribution(const char* name, const char* doc, const std::vector<ArgSpec>& parameters,
                    const char* dtype, Kernel kernel) {
  return Schema(name, doc)
      .input(shape_like_input())
      .output({.name = "values", .doc = "By default, one scalar for each sample."})
      .args(parameters)
      .arg(shape_arg())
      .arg(dtype_arg("The output's element type.", dtype))
      .random()
      .check([](const GivenArgs& given) { check_shape(given, 0); })
      .cpu_and_gpu(std::move(kernel));
}

const Registration kCoinFlip(distribution(
    "random.coin_flip",
    "Draws 1 with a given probability and otherwise 0, the same on the CPU and the GPU.",
    {{.name = "probability",
      .type = ArgType::kFloat,
      .doc = "The chance of a 1.",
      .default_value = 0.5,
      .per_sample = true,
      .min = 0,
      .max = 1}},
    "int32", run_coin_flip));

const Registration kUniform(
    distribution("random.uniform",
                 "Draws evenly from a range or a list, the same on the CPU and the GPU.",
                 {{.name = "range",
                   .type = ArgType::kFloat,
                   .doc = "The least value, and the bound that all stay below. An integer dtype "
                          "draws the whole numbers in it. Equal ends give that number.",
                   .default_value = Value::Floats{-1, 1},
                   .per_sample = true,
                   .min_count = 2,
                   .max_count = 2},
                  {.name = "values",
                   .type = ArgType::kFloat,
                   .doc = "The values to choose from, in place of `range`.",
                   .per_sample = true,
                   .max_count = kAnyCount,
                   .non_finite = true}},
                 "float32", run_uniform)
        .check([](const GivenArgs& given) { given.at_most_one_of({"range", "values"}); }));

const Registration kNormal(distribution(
    "random.normal",
    "Draws from a normal distribution, the same on the CPU and the GPU. The values are converted "
    "as by `cast`.",
    {{.name = "mean",
      .type = ArgType::kFloat,
      .doc = "The distribution's mean.",
      .default_value = 0.0,
      .per_sample = true},
     {.name = "stddev",
      .type = ArgType::kFloat,
      .doc = "Its standard deviation.",
      .default_value = 1.0,
      .per_sample = true,
      .min = 0}},
    "float32", run_normal));

struct CoinFlip {
  static constexpr int kCost = kCostOfDraw;
  Random random;
  double probability;

  FDL_HOST_DEVICE int32_t operator()(int64_t index) const {
    return random.uniform_at(index) < probability ? 1 : 0;
  }
};

struct Uniform {
  static constexpr int kCost = kCostOfDraw;
  Random random;
  double offset;
  uint64_t choices;   // How many whole numbers there are from `offset` on, or 0 for real numbers.
  double length = 0;  // Real numbers lie within this of `offset`, and between the next two.
  double least = 0;
  double most = 0;

  FDL_HOST_DEVICE double operator()(int64_t index) const {
    if (choices != 0) return offset + static_cast<double>(random.bits_at(index) % choices);
    const double value = offset + length * random.uniform_at(index);
    return value < least ? least : value > most ? most : value;
  }
};

struct Choice {
  static constexpr int kCost = kCostOfDraw;
  Random random;
  const double* values;
  uint64_t count;

  FDL_HOST_DEVICE double operator()(int64_t index) const {
    return values[random.bits_at(index) % count];
  }
};

struct Normal {
  static constexpr int kCost = kCostOfDraw;
  Random random;
  double mean;
  double stddev;

  FDL_HOST_DEVICE double operator()(int64_t index) const {
    return mean + stddev * standard_normal(random.bits_at(index));
  }
};

const Batch& add_output(RunContext& ctx) {
  const DrawnShapes shapes(ctx, 0);
  return ctx.add_output(shapes.type(ctx.args().dtype("dtype")),
                        [&](int64_t i) { return shapes.of(i); });
}

// The floating type's nearest value that is at least `bound`, or else below it.
double nearest_value(DType dtype, double bound, bool below) {
  uint64_t bits = bits_as(dtype, bound);
  const auto rounded = load_as<double>(dtype, &bits, 0);
  if ((rounded < bound) == below) return rounded;
  if (rounded == 0) bits = bits_as(dtype, below ? -0.0 : 0.0);
  bits += rounded == 0 || (rounded < 0) == below ? 1 : -1;
  return load_as<double>(dtype, &bits, 0);
}

Uniform evenly_between(Random random, double low, double high, DType dtype) {
  require(low <= high && std::isfinite(high - low), "argument 'range' is ", low, " to ", high,
          ", expected a finite length that is not negative");
  if (low == high) return {random, low, 1};
  if (is_floating(dtype)) {
    // Without these bounds, rounding to the type could leave the range.
    const double least = nearest_value(dtype, low, /*below=*/false);
    const double most = nearest_value(dtype, high, /*below=*/true);
    require(least <= most, "argument 'range' holds no ", dtype);
    return {random, low, 0, high - low, least, most};
  }
  const double least = std::ceil(low);
  const double most = std::ceil(high) - 1;
  require(least <= most, "argument 'range' holds no whole number");
  for (const double end : {least, most}) {
    const uint64_t bits = bits_as(dtype, end);
    require(std::abs(end) <= kLargestIndex && load_as<double>(dtype, &bits, 0) == end,
            "argument 'range' reaches ", end, ", expected what ", dtype, " holds, up to 2^52");
  }
  return {random, least, static_cast<uint64_t>(most - least + 1)};
}

void run_coin_flip(RunContext& ctx) {
  const Numbers probability = ctx.numbers("probability");
  generate_elements(ctx, add_output(ctx),
                    [&](int64_t i) { return CoinFlip{ctx.random(i), probability.number(i)}; });
}

void choose_from(const Numbers& values, RunContext& ctx) {
  const Batch& output = add_output(ctx);
  const bool varies = ctx.per_sample("values") != nullptr;
  std::vector<double> lists;
  std::vector<size_t> starts(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    if (!varies && !lists.empty()) return;
    const std::span<const double> list = values.list(i);
    starts[i] = lists.size();
    lists.insert(lists.end(), list.begin(), list.end());
  });
  if (lists.empty()) return;  // No sample is left.
  const double* table = ctx.readable(lists);
  generate_elements(ctx, output, [&](int64_t i) {
    return Choice{ctx.random(i), table + starts[i], values.list(i).size()};
  });
}

void run_uniform(RunContext& ctx) {
  if (const Numbers values = ctx.numbers("values")) return choose_from(values, ctx);
  const DType dtype = ctx.args().dtype("dtype");
  const Numbers range = ctx.numbers("range");
  generate_elements(ctx, add_output(ctx), [&](int64_t i) {
    return evenly_between(ctx.random(i), range.list(i)[0], range.list(i)[1], dtype);
  });
}

void run_normal(RunContext& ctx) {
  const Numbers mean = ctx.numbers("mean");
  const Numbers stddev = ctx.numbers("stddev");
  generate_elements(ctx, add_output(ctx), [&](int64_t i) {
    return Normal{ctx.random(i), mean.number(i), stddev.number(i)};
  });
}

}  // namespace
}  // namespace feedline::draws
