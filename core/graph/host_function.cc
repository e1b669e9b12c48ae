#include "graph/host_function.h"

#include "base/error.h"
#include "data/batch.h"

namespace feedline {
namespace {

constexpr const char* kName = "host_function";

void check_declaration(const GivenArgs& given) {
  const size_t outputs = host_function_outputs(given.values);
  for (const char* name : {"output_dtypes", "output_layouts"}) {
    const Value* list = given.values.find(name);
    if (list == nullptr) continue;
    require(list->size() == 1 || list->size() == outputs, "argument '", name, "' has ",
            list->size(), " values, expected 1, or one for each of the ", outputs, " outputs");
  }
  if (!given.has("output_layouts")) return;
  for (const std::string& layout : given.values.strings("output_layouts")) {
    validate({.rank = static_cast<int>(layout.size()), .layout = layout});
  }
}

const Registration kHostFunction(
    Schema(kName,
           "Has the program's own code compute its outputs. The program takes the calls by this "
           "node's name, and gets the inputs on this node's device.")
        .input({.name = "inputs", .doc = "Any data.", .optional = true, .repeats = true})
        .output({.name = "outputs", .doc = "What the function gave, on this node's device."})
        .arg({.name = "num_outputs",
              .type = ArgType::kInt,
              .doc = "How many batches the function gives. With none it still runs at every step.",
              .default_value = 1,
              .min = 0,
              .max = kMostOutputs})
        .arg({.name = "output_dtypes",
              .type = ArgType::kDType,
              .doc = "Refuse outputs of another type. One for each output, or one for all.",
              .max_count = kMostOutputs})
        .arg({.name = "output_layouts",
              .type = ArgType::kString,
              .doc = "The outputs' layouts. One for each, or one for all; an empty one sets none.",
              .max_count = kMostOutputs})
        .arg({.name = "convention",
              .type = ArgType::kString,
              .doc = "A binding's note on how it calls the function, for when it loads the graph "
                     "again. The library does not read it."})
        .follows_any_input()
        .random()
        .check(check_declaration));

}  // namespace

bool is_host_function(const Schema& schema) { return schema.name == kName; }

size_t host_function_outputs(const Args& args) {
  return args.has("num_outputs") ? args.integer("num_outputs") : 1;
}

}  // namespace feedline
