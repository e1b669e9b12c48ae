#include "exec/debug/read_ahead.h"

#include <utility>

#include "base/thread.h"

namespace feedline {
namespace {

std::optional<NodeResult> read(const Op& op, const Step& step, Resources& resources) {
  try {
    Work work = resources.work_on(nullptr, nullptr);
    NodeEnvironment env = resources.environment(step, work);
    env.skipping = Skipping::kNone;
    return op.run(op.placed({}), {}, step, env);
  } catch (...) {
    return std::nullopt;
  }
}

}  // namespace

void ReadAhead::start(std::shared_ptr<const Op> op, Step step, Resources& resources) {
  join();
  step_ = std::move(step);
  reading_ = true;
  try {
    thread_ = start_thread([this, op = std::move(op), &resources] {
      resources.threads().on_start()();
      result_ = read(*op, step_, resources);
      reading_ = false;
    });
  } catch (...) {
    reading_ = false;  // With no thread to spare, the body reads for itself.
  }
}

std::optional<NodeResult> ReadAhead::take(const Step& step) {
  while (reading_ && has_interrupt_check()) {
    check_not_interrupted();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  join();
  std::optional<NodeResult> result = std::exchange(result_, std::nullopt);
  const bool same = step.samples == step_.samples && step.position.epoch == step_.position.epoch &&
                    step.seeds.shuffle == step_.seeds.shuffle && step.order == step_.order;
  return same ? std::move(result) : std::nullopt;
}

void ReadAhead::join() {
  if (thread_.joinable()) thread_.join();
}

}  // namespace feedline
