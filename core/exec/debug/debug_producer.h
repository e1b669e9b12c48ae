// The producer of a debug pipeline: the program's own body, which computes each step by eager
// calls.
#pragma once

#include <map>

#include "exec/debug/body.h"
#include "exec/debug/read_ahead.h"
#include "exec/producer.h"

namespace feedline {

// The queue holds at most the one step that is open or has just ended.
class DebugProducer : public Producer {
 public:
  DebugProducer(Resources& resources, StepQueue& queue);

  Advice advance(Lock& lock, bool has_timeout) override;
  void note_moved() override { open_step_.reset(); }
  bool works_ahead() const override { return false; }
  bool has_open_step() const override { return open_step_ != nullptr; }

  void join() override;
  void drain() override;
  std::vector<Batch> run_in_step(const std::shared_ptr<const Op>& op,
                                 std::span<const Batch> inputs) override;
  void end_step(std::span<const Batch> results, std::span<const std::string> names) override;

 private:
  void open_step();
  std::shared_ptr<OpenStep> running_step() const;
  void learn_gpu(std::shared_ptr<Gpu> gpu);
  void learn_call(const std::shared_ptr<const Op>& op, const PlannedNode& planned,
                  std::span<const Batch> inputs);
  void redraw_step(const Node& cause);
  void learn_end(const OpenStep& open, std::vector<std::string> names);
  NodeResult read_in_step(size_t index, const std::shared_ptr<const Op>& op, const Step& step,
                          NodeEnvironment& env);
  Outputs collect_step(const OpenStep& open, std::span<const Batch> results);

  Resources& resources_;
  StepQueue& queue_;
  std::shared_ptr<OpenStep> open_step_;  // The queue's mutex guards it.

  // Held through each of the body's calls, and taken before the queue's mutex. It guards these.
  // Only its holder changes the queue's description, which it may therefore read without that
  // mutex.
  std::mutex body_mutex_;
  Body body_;
  std::map<size_t, ReadAhead> read_ahead_;  // By the call's index.
};

}  // namespace feedline
