// The states that a plug-in keeps for one node: one for each batch that is in work at a time.
#pragma once

#include <list>
#include <mutex>

#include "feedline_plugin.h"
#include "op/run_context.h"

namespace feedline::plugin {

class LaneStates {
 private:
  // It holds no Gpu, or an idle eager operator would keep that GPU's memory pools.
  struct State {
    State() = default;
    ~State();
    State(const State&) = delete;
    State& operator=(const State&) = delete;

    void* data = nullptr;
    fdl_destroy_fn destroy = nullptr;
    CUctx_st* context = nullptr;  // Null for CPU code, like the next two.
    unsigned long long stream_id = 0;
    cudaEvent_t last_use = nullptr;
  };

 public:
  // The use of one state for one batch: an idle one of the same stream, or else a new, empty one.
  // A state that is still empty afterwards is dropped.
  class Loan {
   public:
    Loan(LaneStates& states, const RunContext& context);
    ~Loan();
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

    bool is_empty() const { return state_.front().data == nullptr; }
    void* data() const { return state_.front().data; }
    void fill(void* data, fdl_destroy_fn destroy);

    // For a state whose making has failed half way.
    void discard() { discarded_ = true; }

   private:
    LaneStates& states_;
    cudaStream_t stream_;
    std::list<State> state_;  // Just one, which moves between the lists without allocating.
    bool discarded_ = false;
  };

 private:
  std::mutex mutex_;
  std::list<State> idle_;  // The one used last comes first.
};

}  // namespace feedline::plugin
