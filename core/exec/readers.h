// A pipeline's readers, and the one order that they share.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "exec/schedule.h"
#include "graph/graph.h"
#include "op/sampler.h"
#include "op/source.h"

namespace feedline {

// A reader's data set, opened.
class Reader {
 public:
  // The node's arguments have their defaults.
  explicit Reader(const Node& node);

  const Source& source() const { return *source_; }
  const Sampler& sampler() const { return sampler_; }
  bool pads() const { return pads_; }
  Shard shard(int64_t batch_size, LastBatch last_batch) const;
  std::vector<int64_t> indices_of(const Step& step) const;

  // The source's, which takes a pass over the data set, so it is computed once.
  uint64_t fingerprint() const;

 private:
  std::unique_ptr<Source> source_;
  Sampler sampler_;
  bool pads_;
  mutable std::once_flag fingerprinted_;
  mutable uint64_t fingerprint_ = 0;
};

// Null if the node is no reader. Errors name the node.
std::shared_ptr<const Reader> open_reader(const Node& node);

class Readers {
 public:
  explicit Readers(const Options& options) : options_(options) {}

  // Refuses one that disagrees with the others on its length or order.
  void add(const Node& node, std::shared_ptr<const Reader> reader);

  // Empty if there is no reader.
  std::optional<Shard> shard() const;
  std::span<const std::string> class_names() const;
  uint64_t fingerprint() const;

  // At the start of the first epoch. Seeds that are not given are the options' and the readers'.
  Schedule schedule(std::optional<Seeds> seeds = std::nullopt) const;

 private:
  Options options_;
  std::string first_label_;
  std::vector<std::shared_ptr<const Reader>> readers_;
};

}  // namespace feedline
