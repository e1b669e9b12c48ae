// Everything that an operator's code sees while it runs on one batch.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "data/batch.h"
#include "device/work.h"
#include "op/random.h"
#include "op/schema.h"

namespace feedline {

class NodeTable;
class ThreadPool;
class Warnings;

// What an iteration or an eager call allows its operators.
struct Limits {
  int64_t max_pixels = 0;  // Of one image, decoded or made. 0 leaves only the library's own limit.

  // Set for an iteration that `run` computes itself although it has a timeout. An operator that is
  // about to make more than this gives up with kTimeout, and a lane begins the iteration again.
  std::optional<int64_t> max_bytes_at_once = {};
  std::atomic<int64_t> most_bytes_at_once = 0;  // The most that an operator has made so far.
};

// The samples of one iteration, shared by its nodes. One that has failed keeps its slot, but no
// operator looks at it again. To a node in a branch, the samples outside it look failed too.
struct Slots {
  std::vector<int64_t> positions;  // In the epoch.
  std::vector<std::optional<Error>> failures;
};

// A numeric argument, whether it is a constant or differs per sample. The schema has checked it.
class Numbers {
 public:
  Numbers() = default;
  explicit Numbers(const Value& constant);
  // `values` is in host memory; a sample with a bad value throws from `list`.
  Numbers(const ArgSpec& spec, const Batch& values, const Slots& slots);

  // False if it was not given and has no default.
  explicit operator bool() const { return !starts_.empty(); }

  std::span<const double> list(int64_t sample) const;
  double number(int64_t sample) const { return list(sample)[0]; }
  int64_t integer(int64_t sample) const;  // It saturates, as INT64_MAX is 2^63 in a double.
  bool flag(int64_t sample) const { return number(sample) != 0; }

 private:
  const ArgSpec* per_sample_ = nullptr;
  std::vector<double> values_;
  std::vector<size_t> starts_;  // Of each list, and the end of the last.
};

using Counters = std::map<std::string, int64_t, std::less<>>;

class RunContext {
 public:
  using SampleTask = std::function<void(int64_t)>;

  struct Setup {
    const Schema& schema;
    std::string_view name;  // The node's. An eager call may have none.
    const Args& args;       // With defaults.
    std::vector<Batch> inputs;
    std::map<std::string, Batch, std::less<>> per_sample_args;
    MemoryKind output_kind;
    uint64_t random_key;
    Slots& slots;
    ThreadPool& pool;
    Work& work;
    Limits& limits;
    Warnings& warnings;
    NodeTable& table;
    Demand demand = {};
    bool defers = false;
    void* node_state = nullptr;
  };

  explicit RunContext(Setup setup);

  // The slots in the batch, failed ones included.
  int64_t size() const { return std::ssize(setup_.slots.positions); }
  bool failed(int64_t sample) const { return setup_.slots.failures[sample].has_value(); }
  const Error& failure(int64_t sample) const { return setup_.slots.failures[sample].value(); }

  // Ready to read: by CPU code at once, by GPU code on the work's stream. Never strided,
  // unless the schema says `reads_window`.
  const Batch& input(size_t index = 0) const { return setup_.inputs.at(index); }
  size_t num_inputs() const { return setup_.inputs.size(); }

  // Constants only; `numbers` serves the arguments that may vary per sample.
  const Args& args() const { return setup_.args; }
  Numbers numbers(std::string_view name) const;

  // The host batch behind an argument, for its shapes. Null unless it was given per sample.
  const Batch* per_sample(std::string_view name) const;

  Random random(int64_t sample) const {
    return {setup_.random_key, setup_.slots.positions[sample]};
  }

  // What will be read of the output; empty if all of it may be. It never throws.
  const Demand& demand() const { return setup_.demand; }

  // Whether the output is to be a recipe; see Schema::defers.
  bool defers() const { return setup_.defers; }

  // Whether this code runs as GPU code: its inputs and outputs are then in device memory.
  bool on_gpu() const { return setup_.output_kind == MemoryKind::kDevice; }

  // See Schema::make_node_state. Several steps may be using it at once.
  void* node_state() const { return setup_.node_state; }

  // The threads of `for_each_sample_in_parallel`.
  const ThreadPool& pool() const { return setup_.pool; }

  // The stream, scratch memory and uploads of GPU code.
  Work& work() const { return setup_.work; }

  // Where this code is to read a table: in an upload on the GPU, and otherwise in place.
  template <class T>
  const T* readable(const std::vector<T>& table) const {
    return on_gpu() ? work().upload(table) : table.data();
  }

  // For a large table that follows from the constant arguments: one sample, where this code reads.
  // `fill` writes it in host memory when the node first runs, and the node then keeps it.
  Batch kept_table(const SampleType& type, const Shape& shape,
                   const std::function<void(std::byte*)>& fill) const;

  // Calls `task` for each sample that has not failed. If it throws, that sample fails, and the
  // message gains the operator, the sample and its file. After the operator returns, the sample is
  // skipped if the pipeline skips errors of that Fault; otherwise it fails the iteration.
  void for_each_sample(const SampleTask& task);

  // Fails the sample as if its task had thrown. Threads may fail different samples at once.
  void fail_sample(int64_t sample, Error error) {
    setup_.slots.failures[sample] = std::move(error);
  }

  // The same as `for_each_sample` on the pool, costliest first, or on this thread if it is all very
  // little. A cost is roughly in bytes touched; 0 leaves the sample out. By default: its input and
  // output sizes.
  void for_each_sample_in_parallel(const SampleTask& task);
  void for_each_sample_in_parallel(const SampleTask& task,
                                   const std::function<int64_t(int64_t)>& cost);

  // Allocates the next output, packed, where this code writes. `shape_of` is called as by
  // `for_each_sample`; failed samples get all-zero shapes.
  const Batch& add_output(SampleType type, const std::function<Shape(int64_t)>& shape_of);

  // The same for an output that the schema keeps on the host.
  const Batch& add_host_output(SampleType type, const std::function<Shape(int64_t)>& shape_of);

  // Says that the outputs' type would follow from the samples, of which there are none.
  void note_type_guessed() { type_is_guessed_ = true; }
  bool type_is_guessed() const { return type_is_guessed_; }

  // The shapes that `add_output` would allocate.
  std::vector<Shape> shapes(int rank, const std::function<Shape(int64_t)>& shape_of);

  // Passes on a batch, such as an input, as the next output.
  void add_output(Batch batch) { outputs_.push_back(std::move(batch)); }

  // Call it before decoding or making an image of this size, from any thread. It refuses the sample
  // if that is more than the option `max_pixels` allows.
  void check_pixels(int64_t height, int64_t width) const;

  // Warns once for each node and topic, from any thread. The message gains the node's label.
  void warn(std::string_view topic, std::string_view text) const;

  // Adds to one of the node's figures in the statistics. Not for the pool's threads.
  void count(const std::string& name, int64_t amount) { counters_[name] += amount; }

  std::deque<Batch>& outputs() { return outputs_; }
  const Counters& counters() const { return counters_; }

 private:
  void attempt(const SampleTask& task, int64_t sample);
  void note_bytes_at_once(int64_t bytes) const;
  const Batch& add_output_in(MemoryKind kind, SampleType type,
                             const std::function<Shape(int64_t)>& shape_of);

  Setup setup_;
  std::deque<Batch> outputs_;
  Counters counters_;
  bool type_is_guessed_ = false;
};

}  // namespace feedline
