#include "graph/schemas_json.h"

#include <cmath>

#include "graph/args_json.h"
#include "graph/options.h"
#include "op/schema.h"

namespace feedline {
namespace {

Json specs_to_json(std::span<const ArgSpec> specs) {
  Json list = Json::array();
  for (const ArgSpec& spec : specs) {
    Json json = {{"name", spec.name},
                 {"type", name_of(spec.type)},
                 {"doc", spec.doc},
                 {"required", spec.required},
                 {"per_sample", spec.per_sample},
                 {"min_count", spec.min_count}};
    if (spec.max_count != kAnyCount) json["max_count"] = spec.max_count;
    if (spec.default_value) json["default"] = value_to_json(*spec.default_value, spec);
    if (std::isfinite(spec.min)) json["min"] = spec.min;
    if (std::isfinite(spec.max)) json["max"] = spec.max;
    if (spec.non_finite) json["non_finite"] = true;
    if (spec.is_path) json["path"] = true;
    if (!spec.choices.empty()) json["choices"] = spec.choices;
    list.push_back(std::move(json));
  }
  return list;
}

}  // namespace

std::string schemas_to_json() {
  Json json = {{"options", specs_to_json(option_specs())}};
  for (const Schema* schema : all_schemas()) {
    Json item = {{"name", schema->name},
                 {"doc", schema->doc},
                 {"random", schema->is_random},
                 {"reader", schema->make_source != nullptr},
                 {"inputs", Json::array()},
                 {"outputs", Json::array()},
                 {"args", specs_to_json(schema->arguments)}};
    for (const InputSpec& input : schema->inputs) {
      item["inputs"].push_back({{"name", input.name},
                                {"doc", input.doc},
                                {"layouts", input.layouts},
                                {"optional", input.optional},
                                {"repeats", input.repeats}});
    }
    for (const OutputSpec& output : schema->outputs) {
      item["outputs"].push_back({{"name", output.name}, {"doc", output.doc}});
    }
    if (!schema->output_count_argument.empty())
      item["output_for_each"] = schema->output_count_argument;
    json["operators"].push_back(std::move(item));
  }
  return json.dump(2);
}

}  // namespace feedline
