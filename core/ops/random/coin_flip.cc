#include "ops/random/coin_flip.h"

#include "op/run_context.h"

namespace feedline {
namespace {

void run_cpu(RunContext& ctx);
void run_gpu(RunContext& ctx);

const Registration kCoinFlip(
    Schema("random.coin_flip",
           "Draws 1 with a given probability and otherwise 0, the same on the CPU and the GPU.")
        .input({.name = "shape_like",
                .doc = "Gives the output its shapes and layout, in place of `shape`.",
                .optional = true})
        .output({.name = "flips", .doc = "By default, one scalar for each sample."})
        .arg({.name = "probability",
              .type = ArgType::kFloat,
              .doc = "The chance of a 1.",
              .default_value = 0.5,
              .per_sample = true,
              .min = 0,
              .max = 1})
        .arg({.name = "shape",
              .type = ArgType::kInt,
              .doc = "The shape of each sample, whose elements are drawn independently.",
              .per_sample = true,
              .min_count = 0,
              .max_count = kMaxRank,
              .min = 0,
              .max = 0x1p53})
        .arg({.name = "dtype",
              .type = ArgType::kDType,
              .doc = "The output's element type.",
              .default_value = "int32"})
        .random()
        .cpu(run_cpu)
        .gpu(run_gpu));

const Batch& add_output(RunContext& ctx) {
  const DType dtype = ctx.args().dtype("dtype");
  const Numbers extents = ctx.numbers("shape");
  if (ctx.num_inputs() != 0) {
    require(!extents, "argument 'shape' cannot be combined with the input 'shape_like'");
    const Batch& like = ctx.input();
    return ctx.add_output({dtype, like.rank(), like.layout()},
                          [&](int64_t i) { return like.shape(i); });
  }
  if (!extents) return ctx.add_output({dtype}, [](int64_t) { return Shape(); });

  std::optional<size_t> rank;
  if (const Value* constant = ctx.args().find("shape")) rank = constant->size();
  ctx.for_each_sample([&](int64_t i) {
    const size_t count = extents.list(i).size();
    if (!rank) rank = count;
    require(count == rank, "argument 'shape' has ", count, " values, expected ", *rank,
            " as for the samples before");
  });
  return ctx.add_output({dtype, static_cast<int>(rank.value_or(0))}, [&](int64_t i) {
    Shape shape;
    for (const double extent : extents.list(i)) shape.push_back(static_cast<int64_t>(extent));
    return shape;
  });
}

Coins coins_of(const RunContext& ctx, const Batch& output, const Numbers& probability, int64_t i) {
  return {ctx.random(i), probability.number(i), output.data(i), output.elements(i)};
}

void run_cpu(RunContext& ctx) {
  const Batch& output = add_output(ctx);
  const Numbers probability = ctx.numbers("probability");
  ctx.for_each_sample_in_parallel([&](int64_t i) {
    const Coins coins = coins_of(ctx, output, probability, i);
    for (int64_t k = 0; k < coins.count; ++k) coins.flip(k, output.dtype());
  });
}

void run_gpu(RunContext& ctx) {
  const Batch& output = add_output(ctx);
  const Numbers probability = ctx.numbers("probability");
  std::vector<Coins> samples;
  ctx.for_each_sample([&](int64_t i) { samples.push_back(coins_of(ctx, output, probability, i)); });
  flip_on_stream(samples, output.dtype(), ctx.work());
}

}  // namespace
}  // namespace feedline
