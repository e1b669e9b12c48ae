#include "plugin/lane_states.h"

#include <algorithm>

namespace feedline::plugin {
namespace {

// As many as a pipeline may have lanes. Eager calls may come on ever new streams.
constexpr size_t kMostIdleStates = 64;

}  // namespace

LaneStates::State::~State() {
  std::optional<ContextScope> in_context;
  if (last_use != nullptr) {
    in_context.emplace(context);
    cudaEventSynchronize(last_use);
    cudaEventDestroy(last_use);
  }
  if (data != nullptr && destroy != nullptr) destroy(data);
}

LaneStates::Loan::Loan(LaneStates& states, const RunContext& context)
    : states_(states), stream_(context.work().stream()) {
  CUctx_st* gpu = context.on_gpu() ? context.work().gpu()->context() : nullptr;
  // Handles do not tell streams apart: they are reused, and each thread has a stream 2.
  unsigned long long stream_id = 0;
  if (gpu != nullptr) check(cudaStreamGetId(stream_, &stream_id), "identify a stream");
  {
    const std::scoped_lock lock(states.mutex_);
    const auto idle = std::ranges::find_if(states.idle_, [&](const State& state) {
      return state.context == gpu && state.stream_id == stream_id;
    });
    if (idle != states.idle_.end()) state_.splice(state_.begin(), states.idle_, idle);
  }
  if (!state_.empty()) return;
  State& state = state_.emplace_back();
  state.context = gpu;
  state.stream_id = stream_id;
  if (gpu == nullptr) return;
  check(cudaEventCreateWithFlags(&state.last_use, cudaEventDisableTiming), "create an event");
}

void LaneStates::Loan::fill(void* data, fdl_destroy_fn destroy) {
  state_.front().data = data;
  state_.front().destroy = destroy;
}

// Whatever is left in `state_` is destroyed after the mutex has been let go.
LaneStates::Loan::~Loan() {
  if (cudaEvent_t last_use = state_.front().last_use) cudaEventRecord(last_use, stream_);
  if (discarded_ || is_empty()) return;
  const std::scoped_lock lock(states_.mutex_);
  std::list<State>& idle = states_.idle_;
  idle.splice(idle.begin(), state_);
  if (idle.size() > kMostIdleStates) state_.splice(state_.begin(), idle, std::prev(idle.end()));
}

}  // namespace feedline::plugin
