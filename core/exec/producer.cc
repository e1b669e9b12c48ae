#include "exec/producer.h"

#include "device/reclaimer.h"
#include "exec/debug/debug_producer.h"
#include "exec/lanes.h"

namespace feedline {
namespace {

[[noreturn]] void refuse_debug_call() {
  fail(Status::kInvalidArgument, "the pipeline was not created with the option debug");
}

}  // namespace

std::vector<Batch> Producer::run_in_step(const std::shared_ptr<const Op>& /*op*/,
                                         std::span<const Batch> /*inputs*/) {
  refuse_debug_call();
}

void Producer::end_step(std::span<const Batch> /*results*/,
                        std::span<const std::string> /*names*/) {
  refuse_debug_call();
}

std::unique_ptr<Producer> make_producer(const Graph& graph, Resources& resources,
                                        StepQueue& queue) {
  if (!resources.options.debug) return std::make_unique<Lanes>(graph, resources, queue);
  require(graph.nodes().empty(),
          "the option debug needs a graph with no nodes: the program's own calls are its nodes");
  return std::make_unique<DebugProducer>(resources, queue);
}

void poll_lagging_consumer(std::condition_variable& wake, Lock& lock) {
  wake.wait_for(lock, std::chrono::microseconds(100));
  lock.unlock();
  Reclaimer::collect();
  lock.lock();
}

}  // namespace feedline
