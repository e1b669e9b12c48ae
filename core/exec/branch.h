// Conditionals: which of a step's samples one run of a node is for.
#pragma once

#include <optional>

#include "op/run_context.h"

namespace feedline {

// A node leaves out the samples for which its argument `when` is false, and those for which one of
// its inputs has no value. Its code sees them as it sees failed ones, and so needs no case for
// them.
class Branch {
 public:
  Branch(Slots& of_step, bool is_conditional);

  // What the node's code is to be given in place of the step's slots.
  Slots& slots() { return own_ ? *own_ : of_step_; }

  // Leaves out those samples. The context has been made with `slots`.
  void narrow(RunContext& context, const Schema& schema);

  // Whether the step has live samples, but none for this node.
  bool is_idle() const;

  // Whether an input's type is a guess; see Mask.
  bool has_guessed_input() const { return has_guessed_input_; }

  // Passes the node's own failures on to the step. Gives the outputs' mask, or null if they have
  // every sample.
  std::shared_ptr<const Mask> finish(const RunContext& context);

 private:
  void leave_out(int64_t sample);
  void follow(const Batch& input);

  Slots& of_step_;
  std::optional<Slots> own_;
  std::vector<bool> absent_;
  bool has_guessed_input_ = false;
};

// Throws if one of these samples of a pipeline's output has no value.
void check_complete(const Batch& output, size_t index, std::span<const int64_t> samples);

}  // namespace feedline
