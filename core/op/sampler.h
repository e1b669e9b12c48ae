// Which sample of a data set stands at each position of each epoch.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "op/arg_spec.h"

namespace feedline {

// The arguments that all readers share.
std::vector<ArgSpec> sampling_args();

// It keeps no state, so any position costs the same to reach, on any lane.
class Sampler {
 public:
  // `args` are a reader's, with their defaults.
  Sampler(const Args& args, int64_t size);

  int64_t size() const { return size_; }
  int64_t shard_id() const { return shard_id_; }
  int64_t num_shards() const { return num_shards_; }

  // The seed of the order in a pipeline with this seed.
  int64_t seed_for(int64_t pipeline_seed) const { return own_seed_.value_or(pipeline_seed); }

  // `position` counts through the whole epoch, over all shards.
  int64_t index_at(int64_t seed, int64_t epoch, int64_t position) const;

  bool same_order(const Sampler& other, int64_t pipeline_seed) const;

 private:
  int64_t permuted(uint64_t key, int64_t position) const;

  int64_t size_;
  int64_t shard_id_;
  int64_t num_shards_;
  bool shuffle_;
  std::optional<int64_t> own_seed_;
  std::vector<double> cumulative_weights_;
};

}  // namespace feedline
