// An operator with its arguments checked, to be run on batches with no graph.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "dataset/reader.h"
#include "exec/outputs.h"

namespace feedline {

// It never changes, so any number of threads may run it.
class Op {
 public:
  // An empty name stands for the operator's next input, any other for a per-sample argument.
  Op(std::string_view name, const Args& args, const std::vector<std::string>& input_names);

  // Its ports are no nodes, but indices of a call's inputs. Its arguments have their defaults.
  const Node& node() const { return forms_[0].node; }
  const std::shared_ptr<const Reader>& reader() const { return reader_; }

  // Equal for operators that were made from the same name and arguments, if those hold a seed.
  // Otherwise it is empty.
  const std::string& own_seed_key() const { return own_seed_key_; }

  // Where it runs on these inputs. Refuses another number of them.
  const PlannedNode& placed(std::span<const Batch> inputs) const;

  // The results are still part of the environment's work. Each input has the step's size.
  NodeResult run(const PlannedNode& planned, std::span<const Batch> inputs, const Step& step,
                 NodeEnvironment& env) const;

 private:
  std::vector<PlannedNode> forms_;  // One for each device that it may run on.
  std::shared_ptr<const Reader> reader_;
  std::string own_seed_key_;
};

// The GPU that some of the batches are on, or else `otherwise`. Refuses a mixture of GPUs.
std::shared_ptr<Gpu> gpu_of(std::span<const Batch> batches, std::shared_ptr<Gpu> otherwise);

// Hands a call's results over, in other memory than the batches `of_caller`.
Outputs finish_call(NodeResult& result, const PlannedNode& planned,
                    std::span<const Batch> of_caller, Work& work);

}  // namespace feedline
