#include "exec/read_ahead.h"

namespace feedline {
namespace {

std::optional<NodeResult> read(const std::shared_ptr<const Op>& op, const Step& step,
                               Executor* executor) {
  try {
    Work work(nullptr, nullptr);
    NodeEnvironment env = executor->environment(step, work);
    env.skip_bad_samples = false;
    return op->run(op->placed({}), {}, step, env);
  } catch (...) {
    return std::nullopt;
  }
}

}  // namespace

void ReadAhead::start(std::shared_ptr<const Op> op, Step step, Executor& executor) {
  step_ = std::move(step);
  // With no thread to spare, the reading is put off until it is taken.
  read_ =
      std::async(std::launch::async | std::launch::deferred, read, std::move(op), step_, &executor);
}

std::optional<NodeResult> ReadAhead::take(const Step& step) {
  if (!read_.valid()) return std::nullopt;
  std::optional<NodeResult> result = read_.get();
  const bool same = step.samples == step_.samples && step.position.epoch == step_.position.epoch &&
                    step.seeds.shuffle == step_.seeds.shuffle;
  return same ? std::move(result) : std::nullopt;
}

}  // namespace feedline
