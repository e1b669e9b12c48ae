#include "op/schema.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/process.h"
#include "op/advice.h"
#include "op/order_args.h"

namespace feedline {
namespace {

// Never destroyed: lanes may still be using schemas while the process exits.
std::map<std::string, Schema, std::less<>>& registry() {
  static auto* const schemas = new std::map<std::string, Schema, std::less<>>;
  return *schemas;
}

}  // namespace

bool GivenArgs::has(std::string_view name) const { return std::ranges::count(names, name) != 0; }

void GivenArgs::at_most_one_of(std::initializer_list<const char*> rivals) const {
  const char* earlier = nullptr;
  for (const char* name : rivals) {
    if (!has(name)) continue;
    if (earlier != nullptr) {
      fail(Status::kInvalidArgument, "argument '", earlier, "' cannot be combined with '", name,
           "'");
    }
    earlier = name;
  }
}

void GivenArgs::warn_if_given(const char* name, std::string_view why) const {
  if (!has(name)) return;
  // Spelling out a default asks for nothing.
  const bool varies = std::ranges::count(per_sample, name) != 0;
  const Args defaults = with_defaults(specs, {});
  if (!varies && defaults.has(name) && *defaults.find(name) == *values.find(name)) return;
  warnings.push_back(cat("argument '", name, "' has no effect ", why));
}

Schema::Schema(std::string name, std::string doc) : name(std::move(name)), doc(std::move(doc)) {
  arg({.name = "name",
       .type = ArgType::kString,
       .doc = "The node's name, by which it is fed, overridden and reported."});
  arg({.name = "device",
       .type = ArgType::kString,
       .doc = "Where it runs. `auto` is the GPU if there is one, and `mixed` means `gpu`. By "
              "default, where its first input is, or on the CPU if it has none.",
       .choices = {"cpu", "gpu", "auto", "mixed"}});
  arg({.name = "host_fallback",
       .type = ArgType::kBool,
       .doc = "On the GPU, run the CPU code and copy the data both ways.",
       .default_value = false});
  arg({.name = "when",
       .type = ArgType::kBool,
       .doc = "Do no work for the samples for which this is false. The outputs lack them, and so "
              "does all that is computed from the outputs, until `merge` joins the branches.",
       .per_sample = true});
}

Schema& Schema::input(InputSpec spec) {
  inputs.push_back(std::move(spec));
  return *this;
}

Schema& Schema::output(OutputSpec spec) {
  outputs.push_back(std::move(spec));
  return *this;
}

Schema& Schema::arg(ArgSpec spec) {
  arguments.push_back(std::move(spec));
  return *this;
}

Schema& Schema::args(const std::vector<ArgSpec>& specs) {
  arguments.insert(arguments.end(), specs.begin(), specs.end());
  return *this;
}

Schema& Schema::check(std::function<void(const GivenArgs&)> rules) {
  checks.push_back(std::move(rules));
  return *this;
}

Schema& Schema::output_for_each(std::string argument) {
  output_count_argument = std::move(argument);
  return *this;
}

Schema& Schema::follows_any_input() {
  placed_by_any_input = true;
  return *this;
}

Schema& Schema::random() {
  is_random = true;
  arg({.name = "repeat_draws",
       .type = ArgType::kBool,
       .doc = "Take the previous random node's place among the random nodes, and so draw the same "
              "numbers, as for an image's mask.",
       .default_value = false});
  return arg({.name = "seed",
              .type = ArgType::kInt,
              .doc = "Replaces the pipeline's seed and the node's place among the random nodes, so "
                     "that nodes with the same seed draw the same numbers. -1 means none."});
}

Schema& Schema::reads_across_samples(std::string only_with) {
  mixes_samples = true;
  mixes_only_with = std::move(only_with);
  return *this;
}

Schema& Schema::merges() {
  is_merge = true;
  return *this;
}

Schema& Schema::reads_window(Demand (*demand)(const RunContext&)) {
  input_demand = demand;
  return *this;
}

Schema& Schema::makes_window() {
  heeds_demand = true;
  return *this;
}

Schema& Schema::defers(std::string kind) {
  recipe_given = std::move(kind);
  return *this;
}

Schema& Schema::finishes(std::string kind) {
  recipe_taken = std::move(kind);
  return *this;
}

Schema& Schema::reader(SourceFactory factory) {
  make_source = std::move(factory);
  return args(order_args()).check(check_order_args);
}

Schema& Schema::cpu(Kernel kernel) {
  cpu_kernel = std::move(kernel);
  return *this;
}

Schema& Schema::cpu_and_gpu(Kernel kernel) {
  gpu_kernel = kernel;
  return cpu(std::move(kernel));
}

const InputSpec& Schema::input_spec(size_t index) const {
  return inputs[std::min(index, inputs.size() - 1)];
}

Registration::Registration(const Schema& schema) { registry().emplace(schema.name, schema); }

void register_schemas(std::vector<Schema> schemas) {
  std::map<std::string, Schema, std::less<>> added;
  const std::scoped_lock lock(fork_safe_mutex());
  for (Schema& schema : schemas) {
    const std::string name = schema.name;
    require(!registry().contains(name) && added.emplace(name, std::move(schema)).second,
            "there is already an operator named '", name, "'");
  }
  registry().merge(added);
}

std::string node_label(const Schema& schema, std::string_view name) {
  if (name.empty()) return schema.name;
  return name.starts_with(schema.name + "#") ? std::string(name)
                                             : cat(schema.name, " '", name, "'");
}

const Schema& find_schema(std::string_view name) {
  std::unique_lock lock(fork_safe_mutex());
  const auto it = registry().find(name);
  if (it != registry().end()) return it->second;
  lock.unlock();
  std::vector<std::string> known;
  for (const Schema* schema : all_schemas()) known.push_back(schema->name);
  fail(Status::kInvalidArgument, "unknown operator '", name, "'", advice_on_operator(name, known));
}

std::vector<const Schema*> all_schemas() {
  const std::scoped_lock lock(fork_safe_mutex());
  std::vector<const Schema*> schemas;
  for (const auto& [name, schema] : registry()) schemas.push_back(&schema);
  return schemas;
}

}  // namespace feedline
