// A reader node's data set, opened: its samples, their order, and this rank's place among the
// ranks.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "dataset/order.h"
#include "dataset/schedule.h"
#include "dataset/source.h"
#include "op/schema.h"

namespace feedline {

class Warnings;

// It never changes, so any number of threads may use it.
class Reader {
 public:
  // The arguments have their defaults. `label` names the node in messages.
  Reader(std::unique_ptr<Source> source, const Args& args, std::string label);

  const std::string& label() const { return label_; }
  const Source& source() const { return *source_; }
  bool pads() const { return pads_; }
  Share share(int64_t batch_size, LastBatch last_batch) const;

  // It draws its samples at random, and has no part in the epoch.
  bool is_independent() const { return independent_; }
  bool is_weighted() const { return weighted_; }

  // There are several shards, and each has the same samples in every epoch.
  bool sticks_to_shard() const { return sticks_to_shard_; }

  // Throws, naming what asks for that, unless the samples can be read in any order.
  void check_any_order(std::string_view asked_by) const;

  // The seed of the order in a pipeline with this seed.
  int64_t seed_for(int64_t pipeline_seed) const { return own_seed_.value_or(pipeline_seed); }

  // Whether the two read the same indices at every step.
  bool same_order(const Reader& other, int64_t pipeline_seed) const;

  // `ordinal` is the node's, which makes independent readers draw differently.
  std::vector<int64_t> indices_of(const Step& step, int64_t ordinal = 0) const;

  // Makes the context's outputs from the samples at `indices`, which are the step's.
  void read(RunContext& context, const Step& step, std::span<const int64_t> indices) const;

  // The names and indices of the step's samples.
  Origins origins_of(const Step& step) const;

  // Adds what opening the data set passed over or assumed.
  void report_to(Warnings& warnings) const;

  // The source's fingerprint. That goes through the whole data set, so it is computed once.
  uint64_t fingerprint() const;

 private:
  std::vector<int64_t> draw_indices(const Step& step, int64_t ordinal) const;

  std::string label_;
  std::unique_ptr<Source> source_;
  std::shared_ptr<const Order> order_;
  int64_t rank_;
  int64_t num_ranks_;
  std::optional<int64_t> own_seed_;
  bool pads_;
  bool independent_;
  bool weighted_;
  bool sticks_to_shard_;
  mutable std::once_flag fingerprinted_;
  mutable uint64_t fingerprint_ = 0;
};

// Null if the node has no data set. Errors name the node.
std::shared_ptr<const Reader> open_reader(const Schema& schema, const Args& args,
                                          std::string_view node_name);

}  // namespace feedline
