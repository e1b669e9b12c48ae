#include "exec/branch.h"

#include <algorithm>

namespace feedline {

Branch::Branch(Slots& of_step, bool is_conditional) : of_step_(of_step) {
  if (!is_conditional) return;
  own_ = of_step;
  absent_.resize(of_step.failures.size());
}

void Branch::leave_out(int64_t sample) {
  static const auto& cause = *new Error(Status::kNotFound, "it is not in this branch");
  absent_[sample] = true;
  slots().failures[sample] = cause;
}

void Branch::follow(const Batch& input) {
  if (!input.mask) return;
  for (int64_t i = 0; i < input.size(); ++i) {
    if (input.mask->absent[i]) leave_out(i);
  }
}

void Branch::narrow(RunContext& context, const Schema& schema) {
  if (!own_) return;
  for (size_t k = 0; k < context.num_inputs(); ++k) {
    const Batch& input = context.input(k);
    if (!schema.is_merge) follow(input);
    has_guessed_input_ = has_guessed_input_ || (input.mask && input.mask->type_is_guessed);
  }
  for (const ArgSpec& spec : schema.arguments) {
    if (const Batch* values = context.per_sample(spec.name)) follow(*values);
  }
  if (const Numbers when = context.numbers("when")) {
    context.for_each_sample([&](int64_t i) {
      if (!when.flag(i)) leave_out(i);
    });
  }
}

bool Branch::is_idle() const {
  const auto is_live = [](const std::optional<Error>& failure) { return !failure; };
  return own_ && std::ranges::any_of(of_step_.failures, is_live) &&
         std::ranges::none_of(own_->failures, is_live);
}

std::shared_ptr<const Mask> Branch::finish(const RunContext& context) {
  if (!own_) return nullptr;
  const bool guessed = is_idle() && (has_guessed_input_ || context.type_is_guessed());
  for (size_t i = 0; i < absent_.size(); ++i) {
    if (!absent_[i]) of_step_.failures[i] = own_->failures[i];
  }
  if (std::ranges::count(absent_, true) == 0) return nullptr;
  return std::make_shared<Mask>(absent_, guessed);
}

void check_complete(const Batch& output, size_t index, std::span<const int64_t> samples) {
  if (!output.mask) return;
  for (const int64_t i : samples) {
    require(!output.mask->absent[i], "output ", index, " has no value for sample ", i,
            ", as it comes from one branch of a condition; merge it with the other branch");
  }
}

}  // namespace feedline
