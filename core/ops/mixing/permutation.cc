// `batch_permutation` and `permute_batch`. An index counts the live samples only, so it is a place
// in the batch that the program receives, and cannot name a skipped sample.
#include <numeric>

#include "ops/common/live_samples.h"

namespace feedline {
namespace {

void run_batch_permutation(RunContext& ctx);
void run_permute_batch(RunContext& ctx);

const Registration kBatchPermutation(
    Schema("batch_permutation",
           "Draws a random order of the batch, for `permute_batch`. Samples that are skipped, or "
           "outside the branch, are not counted.")
        .output({.name = "indices", .doc = "An int32 scalar for each sample."})
        .arg({.name = "allow_repetitions",
              .type = ArgType::kBool,
              .doc = "Draw each index by itself, so that some repeat and some are missing.",
              .default_value = false})
        .arg({.name = "no_fixed_points",
              .type = ArgType::kBool,
              .doc = "Give no sample its own index, unless it is the only one.",
              .default_value = false})
        .random()
        .reads_across_samples()
        .cpu(run_batch_permutation));

const Registration kPermuteBatch(
    Schema("permute_batch", "Gives each sample the value of another sample of its batch.")
        .input({.name = "data", .doc = "Samples of any type and shape."})
        .output({.name = "data", .doc = "Sample `i` is the input's sample `indices[i]`."})
        .arg({.name = "indices",
              .type = ArgType::kInt,
              .doc = "An index for each sample, or one for all. Indices may repeat. Samples that "
                     "are skipped, or outside the branch, are not counted.",
              .required = true,
              .per_sample = true,
              .max_count = kAnyCount,
              .min = 0,
              .max = kMaxBatchSize - 1})
        .reads_across_samples()
        .cpu_and_gpu(run_permute_batch));

bool has_fixed_point(const std::vector<int32_t>& indices) {
  for (int32_t k = 0; k < std::ssize(indices); ++k) {
    if (indices[k] == k) return true;
  }
  return false;
}

std::vector<int32_t> draw_indices(Random random, int32_t count, const Args& args) {
  const bool moves_all = args.flag("no_fixed_points") && count > 1;
  std::vector<int32_t> indices(count);
  if (args.flag("allow_repetitions")) {
    for (int32_t k = 0; k < count; ++k) {
      indices[k] = moves_all ? (k + 1 + random.below(count - 1)) % count : random.below(count);
    }
    return indices;
  }
  // A third of all orders or more have no fixed point, and drawing again keeps those equally
  // likely.
  std::iota(indices.begin(), indices.end(), 0);
  do {
    for (int32_t k = count - 1; k > 0; --k) std::swap(indices[k], indices[random.below(k + 1)]);
  } while (moves_all && has_fixed_point(indices));
  return indices;
}

void run_batch_permutation(RunContext& ctx) {
  const Batch& output = ctx.add_output({DType::kInt32}, [](int64_t) { return Shape(); });
  const std::vector<int64_t> live = live_samples(ctx);
  if (live.empty()) return;
  const std::vector<int32_t> indices = draw_indices(ctx.random(0), std::ssize(live), ctx.args());
  for (size_t k = 0; k < live.size(); ++k) *output.data<int32_t>(live[k]) = indices[k];
}

void run_permute_batch(RunContext& ctx) {
  const Numbers indices = ctx.numbers("indices");
  const bool varies = ctx.per_sample("indices") != nullptr;
  const std::vector<int64_t> live = live_samples(ctx);
  const int64_t count = std::ssize(live);
  const char* aside = count < ctx.size() ? " besides those skipped or outside the branch" : "";
  std::vector<int64_t> sources(ctx.size());
  std::iota(sources.begin(), sources.end(), 0);
  ctx.for_each_sample([&](int64_t i) {
    const std::span<const double> list = indices.list(i);
    const int64_t given = std::ssize(list);
    require(given == 1 || !varies, "argument 'indices' has ", given,
            " values for this sample, expected 1");
    require(given == 1 || given == count, "argument 'indices' has ", given,
            " values, but the batch has ", count, " samples", aside,
            "; batch_permutation suits a batch of any size");
    const int64_t place = given == 1 ? 0 : std::ranges::lower_bound(live, i) - live.begin();
    const auto index = static_cast<int64_t>(list[place]);
    require(index < count, "argument 'indices' holds ", index, ", but the batch has ", count,
            " samples", aside);
    sources[i] = live[index];
  });
  ctx.add_output(ctx.input().select(sources));
}

}  // namespace
}  // namespace feedline
