#include "graph/json.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "graph/document.h"
#include "graph/options.h"

namespace feedline {
namespace {

constexpr Format kFormat = {"feedline.graph", 1};

// JSON has no such numbers, so they are written as these strings.
constexpr std::pair<std::string_view, double> kNonFinite[] = {
    {"inf", HUGE_VAL}, {"-inf", -HUGE_VAL}, {"nan", NAN}};

Json with_non_finite_as_text(Json list) {
  for (Json& item : list) {
    for (const auto& [text, number] : kNonFinite) {
      const bool is_nan = item.is_number() && std::isnan(item.get<double>());
      if (std::isnan(number) ? is_nan : item == number) item = text;
    }
  }
  return list;
}

Json with_non_finite_as_numbers(Json json) {
  for (Json& item : json) {
    for (const auto& [text, number] : kNonFinite) {
      if (item == text) item = number;
    }
  }
  return json;
}

Json value_to_json(const Value& value, const ArgSpec& spec) {
  Json list = std::visit([](const auto& items) { return Json(items); }, value.items());
  if (spec.type == ArgType::kBool) {
    for (Json& item : list) item = item != 0;
  }
  if (spec.non_finite) list = with_non_finite_as_text(std::move(list));
  return spec.max_count == 1 && list.size() == 1 ? list[0] : list;
}

Json args_to_json(const Args& args, std::span<const ArgSpec> specs) {
  Json object = Json::object();
  for (const auto& [name, value] : args)
    object[name] = value_to_json(value, find_spec(specs, name));
  return object;
}

Value value_from_json(const Json& json, const std::string& name) {
  Value::Ints integers;
  Value::Floats numbers;
  Value::Strings strings;
  // Iterating over anything but an array or an object gives the thing itself.
  const bool flat = !json.is_object() && std::ranges::all_of(json, [](const Json& item) {
    return item.is_number() || item.is_boolean() || item.is_string();
  });
  for (const Json& item : json) {
    if (!flat) break;
    if (item.is_string()) {
      strings.push_back(item);
    } else {
      numbers.push_back(item.is_boolean() ? (item.get<bool>() ? 1 : 0) : item.get<double>());
      const bool too_large = item.is_number_unsigned() && item.get<uint64_t>() > INT64_MAX;
      if (item.is_number_integer() && !too_large) integers.push_back(item);
    }
  }
  if (!flat || (!strings.empty() && !numbers.empty())) {
    fail(Status::kWrongType, "argument '", name,
         "' must be a number, a string, or a flat list of one or the other");
  }
  if (!strings.empty()) return strings;
  return integers.size() == numbers.size() ? Value(integers) : Value(numbers);
}

Args args_from_json(const Json& object, std::span<const ArgSpec> specs = {}) {
  Args args;
  for (const auto& [name, value] : object.items()) {
    if (value.is_null()) continue;
    const auto spec = std::ranges::find(specs, name, &ArgSpec::name);
    const bool non_finite = spec != specs.end() && spec->non_finite;
    args.set(name, value_from_json(non_finite ? with_non_finite_as_numbers(value) : value, name));
  }
  return args;
}

std::string port_to_json(const Graph& graph, Port port) {
  return cat(graph.nodes()[port.node].name, ":", port.output);
}

// "Reader:1", or "Reader" for its first output.
Port port_from_json(const Graph& graph, const Json& json) {
  require(json.is_string(), "found ", json.type_name(), ", expected a string such as \"Reader:0\"");
  const std::string_view text = json.get_ref<const std::string&>();
  const size_t colon = text.rfind(':');
  if (colon != std::string::npos) {
    int output = 0;
    const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), output);
    if (error == std::errc() && end == text.end()) {
      return {graph.find_node(text.substr(0, colon)), output};
    }
  }
  return {graph.find_node(text), 0};
}

void add_node(Graph& graph, const Json& json) {
  const Members node(json, {"name", "op", "args", "inputs", "per_sample"});
  Args args = args_from_json(node.object("args"), find_schema(node.string("op")).arguments);
  if (!node.string("name").empty()) args.set("name", node.string("name").c_str());
  std::vector<Port> inputs;
  for (const Json& port : node.array("inputs")) inputs.push_back(port_from_json(graph, port));
  NamedPorts per_sample;
  for (const auto& [name, port] : node.object("per_sample").items()) {
    per_sample.emplace(name, port_from_json(graph, port));
  }
  graph.add(node.string("op"), args, inputs, per_sample);
}

Graph read_graph(const Json& json) {
  const Members top(json, {"format", "version", "options", "nodes", "outputs"});
  Graph graph(args_from_json(top.object("options")));
  for (const Json& node : top.array("nodes")) {
    try {
      add_node(graph, node);
    } catch (const Error& error) {
      throw error.within(cat("node ", graph.nodes().size()));
    }
  }
  std::vector<GraphOutput> outputs;
  for (const Json& item : top.array("outputs")) {
    const Members output(item, {"name", "value"});
    outputs.push_back({output.string("name"), port_from_json(graph, output.string("value"))});
  }
  graph.set_outputs(std::move(outputs));
  return graph;
}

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

std::string graph_to_json(const Graph& graph) {
  Json json = {{"format", kFormat.name},
               {"version", kFormat.version},
               {"options", args_to_json(graph.options(), option_specs())},
               {"nodes", Json::array()},
               {"outputs", Json::array()}};
  for (const Node& node : graph.nodes()) {
    Json item = {{"name", node.name},
                 {"op", node.schema->name},
                 {"args", args_to_json(node.args, node.schema->arguments)}};
    for (const Port port : node.inputs) item["inputs"].push_back(port_to_json(graph, port));
    for (const auto& [name, port] : node.per_sample) {
      item["per_sample"][name] = port_to_json(graph, port);
    }
    json["nodes"].push_back(std::move(item));
  }
  for (const GraphOutput& output : graph.outputs()) {
    json["outputs"].push_back({{"name", output.name}, {"value", port_to_json(graph, output.port)}});
  }
  try {
    return json.dump(2);
  } catch (const Json::type_error& error) {
    fail(Status::kInvalidArgument, "a name or path in the graph is not UTF-8: ", error.what());
  }
}

Graph graph_from_json(std::string_view text) {
  try {
    return read_graph(parse_document(text, kFormat));
  } catch (const Error& error) {
    throw error.within("graph JSON");
  }
}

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
