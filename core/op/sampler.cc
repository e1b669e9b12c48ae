#include "op/sampler.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "op/random.h"

namespace feedline {
namespace {

// Scripts give each rank its own pipeline seed, but shards only add up if all shuffle alike.
constexpr int64_t kSeedOfShardedShuffle = 0;

constexpr int kFeistelRounds = 8;
constexpr int kLeastHalfBits = 4;  // Narrower halves shuffle tiny sets unevenly.

}  // namespace

std::vector<ArgSpec> sampling_args() {
  return {
      {.name = "random_shuffle",
       .type = ArgType::kBool,
       .doc = "Permute the whole data set anew in each epoch.",
       .default_value = false},
      {.name = "shuffle_after_epoch",
       .type = ArgType::kBool,
       .doc = "The same as `random_shuffle`.",
       .default_value = false},
      {.name = "shuffle_seed",
       .type = ArgType::kInt,
       .doc = "The seed of the order. By default `seed`, else the pipeline's seed, when there is "
              "one shard, and 0 when there are several."},
      {.name = "shuffle_after_epoch_seed",
       .type = ArgType::kInt,
       .doc = "The same as `shuffle_seed`."},
      {.name = "seed",
       .type = ArgType::kInt,
       .doc = "Replaces the pipeline's seed for this reader. -1 means none."},
      {.name = "shard_id",
       .type = ArgType::kInt,
       .doc = "The shard to read: every `num_shards`-th sample of the order, from this one on.",
       .default_value = 0,
       .min = 0},
      {.name = "num_shards",
       .type = ArgType::kInt,
       .doc = "How many shards the data set is split into.",
       .default_value = 1,
       .min = 1,
       .max = 1 << 20},
      {.name = "pad_last_batch",
       .type = ArgType::kBool,
       .doc = "The same as the pipeline option `last_batch=pad`.",
       .default_value = false},
      {.name = "weights",
       .type = ArgType::kFloat,
       .doc = "One for each sample. An epoch is then as many draws with replacement, in "
              "proportion to them, as there are samples.",
       .max_count = kAnyCount,
       .min = 0},
  };
}

Sampler::Sampler(const Args& args, int64_t size)
    : size_(size),
      shard_id_(args.integer("shard_id")),
      num_shards_(args.integer("num_shards")),
      shuffle_(args.flag("random_shuffle") || args.flag("shuffle_after_epoch")),
      own_seed_(args.own_seed()) {
  require(shard_id_ < num_shards_, "argument 'shard_id' is ", shard_id_,
          ", expected less than num_shards, which is ", num_shards_);
  if (num_shards_ > 1) own_seed_ = kSeedOfShardedShuffle;
  require(!args.has("shuffle_seed") || !args.has("shuffle_after_epoch_seed"),
          "the arguments 'shuffle_seed' and 'shuffle_after_epoch_seed' exclude each other");
  for (const char* name : {"shuffle_seed", "shuffle_after_epoch_seed"}) {
    if (args.has(name)) own_seed_ = args.integer(name);
  }
  if (args.has("weights")) {
    const Value::Floats& weights = args.floats("weights");
    require(std::ssize(weights) == size, "argument 'weights' has ", weights.size(),
            " values, expected one for each of the ", size, " samples");
    std::partial_sum(weights.begin(), weights.end(), std::back_inserter(cumulative_weights_));
    require(std::isnormal(cumulative_weights_.back()), "argument 'weights' adds up to ",
            cumulative_weights_.back(), ", expected a positive sum");
  }
}

bool Sampler::same_order(const Sampler& other, int64_t pipeline_seed) const {
  const bool seeded = shuffle_ || !cumulative_weights_.empty();
  return size_ == other.size_ && shard_id_ == other.shard_id_ && num_shards_ == other.num_shards_ &&
         shuffle_ == other.shuffle_ && cumulative_weights_ == other.cumulative_weights_ &&
         (!seeded || seed_for(pipeline_seed) == other.seed_for(pipeline_seed));
}

int64_t Sampler::index_at(int64_t seed, int64_t epoch, int64_t position) const {
  const uint64_t key = random_key(seed, kShuffleOrdinal, epoch);
  if (!cumulative_weights_.empty()) {
    const double point = Random(key, position).uniform() * cumulative_weights_.back();
    return std::ranges::upper_bound(cumulative_weights_, point) - cumulative_weights_.begin();
  }
  return shuffle_ ? permuted(key, position) : position;
}

// A Feistel network permutes the numbers below a power of four; applying it until the result is
// in range permutes the data set.
int64_t Sampler::permuted(uint64_t key, int64_t position) const {
  const int bits = std::bit_width(static_cast<uint64_t>(size_ - 1));
  const int half_bits = std::max(div_up(bits, 2), kLeastHalfBits);
  const uint64_t mask = (uint64_t{1} << half_bits) - 1;
  do {
    uint64_t left = position >> half_bits;
    uint64_t right = position & mask;
    for (uint64_t round = 0; round < kFeistelRounds; ++round) {
      left = std::exchange(right, (left + philox(key, {right, round}).low) & mask);
    }
    position = static_cast<int64_t>(left << half_bits | right);
  } while (position >= size_);
  return position;
}

}  // namespace feedline
