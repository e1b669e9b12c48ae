// Whoever computes a pipeline's steps: its lanes, or in debug mode the program's own body.
#pragma once

#include "exec/eager/op.h"
#include "exec/resources.h"
#include "exec/step_queue.h"

namespace feedline {

// A producer describes the pipeline, begins steps in the queue and finishes them. The pipeline
// delivers them.
class Producer {
 public:
  // What `run` is to do about a step that is not finished.
  enum class Advice : uint8_t { kLookAgain, kWait, kPollConsumer };

  Producer() = default;
  virtual ~Producer() = default;
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;

  // ---- These are called with the queue's mutex held. ----

  // `run` has been called.
  virtual void note_run_called() {}

  // `run` needs the next step, whose feeds are there. The producer may compute it on this thread,
  // letting go of the mutex meanwhile, or throw kStepDue.
  virtual Advice advance(Lock& lock, bool has_timeout) = 0;

  // Each of these three may let go of the mutex.
  virtual void note_fed(Lock& /*lock*/) {}
  virtual void note_delivered(Lock& /*lock*/) {}
  virtual void note_cancelled(Lock& /*lock*/) {}

  // The queue has been emptied.
  virtual void note_moved() = 0;

  // Whether a step can be finished before `run` asks for it.
  virtual bool works_ahead() const = 0;

  // Whether the program is in the middle of computing a step.
  virtual bool has_open_step() const { return false; }

  // ---- These are called without it. ----

  // Begins to work ahead, if it does.
  virtual void start() {}

  // Once cancelled: waits for the producer's own threads.
  virtual void join() = 0;

  // Once joined: waits for the callers that are computing a step, and for all GPU work.
  virtual void drain() = 0;

  // The calls of a debug pipeline's body, as feedline.h describes them. Others refuse them.
  virtual std::vector<Batch> run_in_step(const std::shared_ptr<const Op>& op,
                                         std::span<const Batch> inputs);
  virtual void end_step(std::span<const Batch> results, std::span<const std::string> names);
};

// The producer that the graph's options ask for. The other two outlive it.
std::unique_ptr<Producer> make_producer(const Graph& graph, Resources& resources, StepQueue& queue);

// For a thread that can do nothing while the consumer lags: sleeps a moment, and has the memory
// that the consumer has finished with collected.
void poll_lagging_consumer(std::condition_variable& wake, Lock& lock);

}  // namespace feedline
