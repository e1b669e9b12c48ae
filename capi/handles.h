// The objects behind the C handles, and the table that finds them.
//
// A handle is a number that is never used twice, not an address. So a stale one is an error rather
// than a crash, and a call holds its object alive while another thread releases it.
#pragma once

#include <memory>
#include <mutex>

#include "boundary.h"
#include "data/consumer.h"
#include "exec/eager/draws.h"
#include "exec/eager/eager_op.h"
#include "exec/pipeline.h"
#include "graph/graph.h"
#include "table/handed_table.h"

struct fdl_args {
  static constexpr const char* kName = "args";
  std::mutex mutex;
  feedline::Args args;
  feedline::ArrayForms forms;  // Of those that were set from batches.
  std::map<std::string, std::shared_ptr<const feedline::HandedTable>> tables;
};

struct fdl_batch {
  static constexpr const char* kName = "batch";
  explicit fdl_batch(feedline::Batch batch)
      : batch(std::move(batch)), consumer(this->batch.buffer()) {}

  const feedline::Batch batch;
  feedline::Consumer consumer;
  std::once_flag event_chosen;
  feedline::EventPtr event;
};

struct fdl_graph {
  static constexpr const char* kName = "graph";
  explicit fdl_graph(feedline::Graph graph);

  std::mutex mutex;
  feedline::Graph graph;
  std::vector<std::shared_ptr<const feedline::HandedTable>> tables;  // Those that its nodes name.
};

struct fdl_pipeline {
  static constexpr const char* kName = "pipeline";
  fdl_pipeline(const feedline::Graph& graph, const std::optional<feedline::Checkpoint>& start)
      : pipeline(graph, start) {}

  // A description, with its names as C sees them.
  struct Described {
    explicit Described(std::shared_ptr<const feedline::Description> described);

    std::shared_ptr<const feedline::Description> description;
    feedline::capi::CStrings inputs;
    feedline::capi::CStrings classes;
    std::shared_ptr<const feedline::capi::CStrings> outputs;  // They may outlive the pipeline.
  };
  const Described& described();

  feedline::Pipeline pipeline;
  std::mutex mutex;
  std::deque<Described> all;  // Callers may still point into earlier ones.
};

struct fdl_outputs {
  static constexpr const char* kName = "outputs";
  feedline::Outputs outputs;
  std::shared_ptr<const feedline::capi::CStrings> names;
  std::shared_ptr<const feedline::Call> call = nullptr;  // If they are a host function's inputs.
};

struct fdl_draws {
  static constexpr const char* kName = "draws";
  feedline::Draws draws;
};

struct fdl_op {
  static constexpr const char* kName = "op";
  explicit fdl_op(std::shared_ptr<const feedline::Op> op) : op(std::move(op)) {}

  feedline::EagerOp op;
};

namespace feedline::capi {

uintptr_t add_handle(const char* kind, std::shared_ptr<void> object);
std::shared_ptr<void> find_handle(const char* kind, uintptr_t handle);
std::shared_ptr<void> remove_handle(const char* kind, uintptr_t handle);  // Null if there is none.

template <class T, class... Params>
T* make_handle(Params&&... params) {
  auto object = std::make_shared<T>(std::forward<Params>(params)...);
  return reinterpret_cast<T*>(add_handle(T::kName, std::move(object)));
}

template <class T>
std::shared_ptr<T> resolve(const T* handle) {
  return std::static_pointer_cast<T>(find_handle(T::kName, reinterpret_cast<uintptr_t>(handle)));
}

template <class T>
std::shared_ptr<T> take(T* handle) {
  return std::static_pointer_cast<T>(remove_handle(T::kName, reinterpret_cast<uintptr_t>(handle)));
}

// A copy of the arguments; none for a null handle.
Args args_of(const fdl_args* handle);

std::vector<Batch> batches_of(std::span<const fdl_batch* const> handles);

}  // namespace feedline::capi
