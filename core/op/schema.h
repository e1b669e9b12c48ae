// An operator's description and code, and the registry of all operators.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/rect.h"
#include "op/arg_spec.h"

namespace feedline {

class RunContext;
class Source;

// An operator is a pure function of what the context gives it, so it has no object.
using Kernel = std::function<void(RunContext&)>;
using SourceFactory = std::function<std::unique_ptr<Source>(const Args&)>;

// The rectangle that an operator will read of a sample's image, were that of the given size.
using Demand = std::function<Rect(int64_t sample, int64_t height, int64_t width)>;

constexpr size_t kMostOutputs = 256;

struct InputSpec {
  std::string name;
  std::string doc;
  std::vector<std::string> layouts = {};  // An input with no layout takes the one of its rank.
  bool optional = false;
  bool on_host = false;     // The GPU code wants it in host memory too.
  bool shape_only = false;  // Its elements are not read, so it stays where it is.
  bool repeats = false;     // The last input only: any number of further inputs are like it.
  // A host batch with one element or none in each sample stays on the host, for the GPU code to
  // pass by value.
  bool scalars_stay = false;
};

struct OutputSpec {
  std::string name;
  std::string doc;
  // If set, a node has this output only where the flag of this name is true, or the optional input
  // of this name is given, or as in "format!=box" an argument has another choice. Such outputs come
  // last, and the flag's default is false.
  std::string only_if = {};
  // It is in host memory wherever the node runs, and made with RunContext::add_host_output.
  bool on_host = false;
};

// The arguments of one node, as a schema's `check` sees them.
struct GivenArgs {
  std::span<const ArgSpec> specs;
  const Args& values;                   // Constants, and defaults for what is not given.
  std::vector<std::string> names;       // What the caller gave, as a constant or per sample.
  std::vector<std::string> per_sample;  // Those of them that are given per sample.
  size_t num_inputs;
  std::vector<std::string>& warnings;  // The node's.

  bool has(std::string_view name) const;

  // Throws if more than one of these is given.
  void at_most_one_of(std::initializer_list<const char*> rivals) const;

  // Warns that an argument has no effect, if it is given and is not its default. `why` ends the
  // sentence, as in "without 'crop'".
  void warn_if_given(const char* name, std::string_view why) const;
};

// Built in one fluent expression beside the operator's code. Every operator has the arguments
// `name`, `device`, `host_fallback` and `when`.
struct Schema {
  Schema(std::string name, std::string doc);

  Schema& input(InputSpec spec);
  Schema& output(OutputSpec spec);
  Schema& arg(ArgSpec spec);
  Schema& args(const std::vector<ArgSpec>& specs);

  // Rules between arguments, applied when the node is added. There may be several sets.
  Schema& check(std::function<void(const GivenArgs&)> rules);

  // Its one output is repeated, once for each value of this required argument.
  Schema& output_for_each(std::string argument);

  // Without `device` it runs on the GPU if any input is there, not only if the first is.
  Schema& follows_any_input();

  // It draws from RunContext::random, and has the arguments `seed` and `repeat_draws`.
  Schema& random();

  // A sample of its output depends on other samples, or on which of them are live. It runs after
  // all the nodes that do not need it, and no sample can be skipped once it has run. If an
  // argument is named, that holds only for a node that is given it.
  Schema& reads_across_samples(std::string only_with = "");

  // It joins branches, so it runs for samples that one of its inputs lacks.
  Schema& merges();

  // It reads a data set, and has the arguments that order and shard one.
  Schema& reader(SourceFactory factory);

  // The next four let a pipeline save work where one node's output is the first input of one other
  // node alone. No result may depend on whether it does; graph/passes.h decides.

  // It reads no more of its first input than `demand` says, and follows that input's strides. The
  // context given to `demand` has no inputs, and outlives the result.
  Schema& reads_window(Demand (*demand)(const RunContext&));

  // It need make no more of its output than RunContext::demand.
  Schema& makes_window();

  // Under RunContext::defers its output is only shapes and a Batch::recipe of this kind.
  Schema& defers(std::string kind);

  // Its first input may be a recipe of this kind, which it carries out along with its own work.
  Schema& finishes(std::string kind);

  // Its code, which learns from RunContext::on_gpu where it runs.
  Schema& cpu_and_gpu(Kernel kernel);

  // Its code, if that is for the CPU only. On the GPU it then runs behind the host fallback.
  Schema& cpu(Kernel kernel);

  const InputSpec& input_spec(size_t index) const;

  std::string name;
  std::string doc;
  std::vector<InputSpec> inputs;
  std::vector<OutputSpec> outputs;
  std::vector<ArgSpec> arguments;
  std::vector<std::function<void(const GivenArgs&)>> checks;
  std::string output_count_argument;
  bool placed_by_any_input = false;
  bool is_random = false;
  bool mixes_samples = false;
  std::string mixes_only_with;
  bool is_merge = false;
  Demand (*input_demand)(const RunContext&) = nullptr;
  bool heeds_demand = false;
  std::string recipe_given;
  std::string recipe_taken;
  SourceFactory make_source;  // It may give null, for a node that has no data set after all.
  Kernel cpu_kernel;
  Kernel gpu_kernel;

  // If set, it makes RunContext::node_state, once for each node of a pipeline or eager operator.
  std::function<std::shared_ptr<void>()> make_node_state;

  // For GPU code that does not go through `launch`. A pipeline that will run that code calls this
  // while it is built, in the context of the GPU with this number.
  std::function<void(int gpu)> load_kernels;
};

// `const Registration kFlip(Schema("flip", ...)...)` adds an operator when the library loads.
struct Registration {
  explicit Registration(const Schema& schema);
};

// Adds operators for good, while others are in use: all of them, or none if a name is taken.
void register_schemas(std::vector<Schema> schemas);

// How messages name a node of this operator. `name` may be empty.
std::string node_label(const Schema& schema, std::string_view name);

// Throws for an unknown name.
const Schema& find_schema(std::string_view name);

// Sorted by name.
std::vector<const Schema*> all_schemas();

}  // namespace feedline
