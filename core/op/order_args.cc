#include "op/order_args.h"

#include "base/error.h"
#include "op/schema.h"

namespace feedline {

std::vector<ArgSpec> order_args() {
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
      {.name = "stick_to_shard",
       .type = ArgType::kBool,
       .doc = "Give each shard the same samples in every epoch: one run of the data set, or under "
              "`random_shuffle` a random part of it, which is shuffled anew in each epoch.",
       .default_value = false},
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
      {.name = "independent",
       .type = ArgType::kBool,
       .doc = "Draw each sample at random, with replacement and by `weights` if they are given. "
              "The reader then has no part in the epoch, so its data set may have any length, as "
              "a corpus of noise or backgrounds does.",
       .default_value = false},
  };
}

bool is_independent(const Args& args) {
  return args.has("independent") && args.flag("independent");
}

// A script that switches shuffling off by name, as for validation, may well pass its seed anyway.
void check_order_args(const GivenArgs& given) {
  require(!given.values.flag("stick_to_shard") ||
              (!given.has("weights") && !is_independent(given.values)),
          "argument 'stick_to_shard' does not go with 'weights' or 'independent', which draw from "
          "the whole data set");
  if (is_independent(given.values))
    return given.warn_if_given("pad_last_batch", "with 'independent'");
  if (given.has("random_shuffle") || given.has("shuffle_after_epoch") || given.has("weights"))
    return;
  for (const char* name : {"shuffle_seed", "shuffle_after_epoch_seed"}) {
    given.warn_if_given(name, "without 'random_shuffle'");
  }
}

}  // namespace feedline
