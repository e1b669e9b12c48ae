// A pipeline's readers, and the one order that they share.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "exec/schedule.h"
#include "graph/plan.h"
#include "op/sampler.h"
#include "op/source.h"

namespace feedline {

class Readers {
 public:
  // Opens the data sets, and refuses readers that disagree on their length or order.
  explicit Readers(const Plan& plan);

  // Null if the node is no reader.
  const Source* source_of(size_t node) const;

  // Empty if there is no reader.
  const std::optional<Shard>& shard() const { return shard_; }
  std::span<const std::string> class_names() const;

  std::vector<int64_t> indices_of(const Step& step) const;

 private:
  std::map<size_t, std::unique_ptr<Source>> sources_;
  std::optional<Sampler> sampler_;
  std::optional<Shard> shard_;
};

}  // namespace feedline
