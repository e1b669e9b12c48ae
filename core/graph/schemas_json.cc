#include "graph/schemas_json.h"

#include <cmath>

#include "graph/args_json.h"
#include "graph/external_input.h"
#include "graph/options.h"
#include "op/schema.h"

namespace feedline {
namespace {

OwnedJson spec_to_json(const ArgSpec& spec) {
  auto json = OwnedJson::object({{"name", spec.name},
                                 {"type", name_of(spec.type)},
                                 {"doc", spec.doc},
                                 {"required", spec.required},
                                 {"per_sample", spec.per_sample},
                                 {"min_count", spec.min_count}});
  if (spec.max_count != kAnyCount) json.set("max_count", spec.max_count);
  if (spec.default_value) json.set("default", value_to_json(*spec.default_value, spec));
  if (std::isfinite(spec.min)) json.set("min", spec.min);
  if (std::isfinite(spec.max)) json.set("max", spec.max);
  if (spec.non_finite) json.set("non_finite", true);
  if (spec.is_path) json.set("path", true);
  if (!spec.choices.empty()) json.set("choices", spec.choices);
  return json;
}

OwnedJson input_to_json(const InputSpec& input) {
  return OwnedJson::object({{"name", input.name},
                            {"doc", input.doc},
                            {"layouts", input.layouts},
                            {"optional", input.optional},
                            {"repeats", input.repeats}});
}

OwnedJson output_to_json(const OutputSpec& output) {
  auto json = OwnedJson::object({{"name", output.name}, {"doc", output.doc}});
  if (!output.only_if.empty()) json.set("only_if", output.only_if);
  if (output.on_host) json.set("on_host", true);
  return json;
}

OwnedJson schema_to_json(const Schema* schema) {
  auto json = OwnedJson::object({{"name", schema->name},
                                 {"doc", schema->doc},
                                 {"random", schema->is_random},
                                 {"reader", schema->make_source && !is_external_input(*schema)}});
  json.set("inputs", OwnedJson::array(schema->inputs, input_to_json));
  json.set("outputs", OwnedJson::array(schema->outputs, output_to_json));
  json.set("args", OwnedJson::array(schema->arguments, spec_to_json));
  if (schema->mixes_samples) json.set("reads_across_samples", true);
  if (schema->cpu_kernel && !schema->gpu_kernel) json.set("cpu_only", true);
  // Absent for an operator that runs where its first input is.
  if (!schema->inputs.empty() && schema->inputs[0].shape_only && !schema->gpu_kernel) {
    json.set("default_device", "cpu");
  } else if (schema->placed_by_any_input) {
    json.set("default_device", "any_input");
  }
  if (!schema->output_count_argument.empty()) {
    json.set("output_for_each", schema->output_count_argument);
  }
  return json;
}

}  // namespace

std::string schemas_to_json() {
  auto json = OwnedJson::object();
  json.set("options", OwnedJson::array(option_specs(), spec_to_json));
  json.set("operators", OwnedJson::array(all_schemas(), schema_to_json));
  return json->dump(2);
}

std::string schemas_to_json(std::span<const Schema> schemas) {
  const auto convert = [](const Schema& schema) { return schema_to_json(&schema); };
  auto json = OwnedJson::object();
  json.set("options", Json::value_t::array);
  json.set("operators", OwnedJson::array(schemas, convert));
  return json->dump(2);
}

}  // namespace feedline
