#include "plugin/schema_json.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "data/batch.h"
#include "graph/args_json.h"
#include "graph/document.h"

namespace feedline::plugin {
namespace {

constexpr size_t kMostBytes = 1 << 20;
constexpr size_t kMostInputs = 64;
constexpr size_t kMostArguments = 256;
constexpr size_t kLongestName = 128;

// Beyond those that the schema has already: a node may have these, whatever its operator, and
// the bindings' eager calls take a `batch_size`.
constexpr std::string_view kReservedNames[] = {"batch_size", "repeat_draws", "seed"};

// ---- Members of the types that stored documents do not have. A null one is absent. ----

const Json* find(const Json& object, const char* key) {
  const auto it = object.find(key);
  return it == object.end() || it->is_null() ? nullptr : &*it;
}

bool flag(const Json& object, const char* key) {
  const Json* member = find(object, key);
  if (member == nullptr) return false;
  require(member->is_boolean(), "'", key, "' is ", member->type_name(), ", expected true or false");
  return member->get<bool>();
}

double number(const Json& object, const char* key, double otherwise) {
  const Json* member = find(object, key);
  if (member == nullptr) return otherwise;
  require(member->is_number(), "'", key, "' is ", member->type_name(), ", expected a number");
  return member->get<double>();
}

std::vector<std::string> strings(const Members& members, const char* key) {
  std::vector<std::string> all;
  for (const Json& item : members.array(key)) {
    require(item.is_string(), "'", key, "' holds ", item.type_name(), ", expected strings");
    all.push_back(item);
  }
  return all;
}

// ---- Names. Every language must be able to spell them. ----

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

bool is_identifier(std::string_view name) {
  const auto may_follow = [](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; };
  return !name.empty() && is_letter(name[0]) && std::ranges::all_of(name, may_follow);
}

bool is_dotted_identifier(std::string_view name) {
  const size_t dot = name.find('.');
  return is_identifier(name.substr(0, dot)) &&
         (dot == std::string_view::npos || is_dotted_identifier(name.substr(dot + 1)));
}

std::string name_in(const Members& members, bool may_have_dots = false) {
  std::string name = members.string("name");
  require(!name.empty(), "'name' is required");
  require(name.size() <= kLongestName, "the name has ", name.size(), " bytes, expected at most ",
          kLongestName);
  require(may_have_dots ? is_dotted_identifier(name) : is_identifier(name), "the name '", name,
          "' must start with a letter and have only letters, digits and underscores",
          may_have_dots ? ", as must each part between dots" : "");
  return name;
}

// For a message: the name of a part that may be wrong in any way, or else `otherwise`.
std::string label_of(const Json& part, const std::string& otherwise) {
  const Json* name = find(part, "name");
  return name != nullptr && name->is_string() ? cat("'", name->get<std::string>(), "'") : otherwise;
}

// Calls `read` for each item of a list, which messages call a `part`.
template <class Read>
void for_each_part(const Members& schema, const char* key, const char* part, size_t most,
                   const Read& read) {
  const Json& items = schema.array(key);
  require(items.size() <= most, "'", key, "' has ", items.size(), " entries, expected at most ",
          most);
  for (size_t i = 0; i < items.size(); ++i) {
    try {
      read(items[i]);
    } catch (const Error& error) {
      fail(Status::kInvalidArgument, part, " ", label_of(items[i], cat(i)), ": ", error.what());
    }
  }
}

// ---- Parts ----

InputSpec read_input(const Json& json, const std::vector<InputSpec>& earlier) {
  const Members members(json, {"name", "doc", "layouts", "optional", "repeats", "on_host"});
  InputSpec input = {.name = name_in(members),
                     .doc = members.string("doc"),
                     .layouts = strings(members, "layouts"),
                     .optional = flag(json, "optional"),
                     .on_host = flag(json, "on_host"),
                     .repeats = flag(json, "repeats")};
  for (const std::string& layout : input.layouts) {
    validate({.rank = static_cast<int>(layout.size()), .layout = layout});
  }
  if (earlier.empty()) return input;
  require(!earlier.back().repeats, "it follows an input that repeats, as only the last one may");
  require(input.optional || !earlier.back().optional,
          "it is not optional, but follows one that is");
  return input;
}

ArgType read_type(const Members& members) {
  using enum ArgType;
  const std::string name = members.string("type");
  for (const ArgType type : {kBool, kInt, kFloat, kString, kDType}) {
    if (name == name_of(type)) return type;
  }
  fail(Status::kInvalidArgument, "'type' is \"", name,
       "\", expected one of bool, int, float, string, dtype");
}

void check_members_suit_type(const Json& json, const ArgSpec& spec) {
  const bool is_text = spec.type == ArgType::kString || spec.type == ArgType::kDType;
  const auto refuse_if = [&](bool wrong, const char* key) {
    require(!wrong, "'", key, "' does not apply to the type ", name_of(spec.type));
  };
  refuse_if(is_text && spec.per_sample, "per_sample");
  refuse_if(is_text && find(json, "min") != nullptr, "min");
  refuse_if(is_text && find(json, "max") != nullptr, "max");
  refuse_if(!is_text && !spec.choices.empty(), "choices");
  refuse_if(spec.non_finite && spec.type != ArgType::kFloat, "non_finite");
  refuse_if(spec.is_path && spec.type != ArgType::kString, "path");
}

// The value as it is stored once a user has given it.
Value checked_value(const ArgSpec& spec, const Json& value) {
  auto object = OwnedJson::object();
  object.set(spec.name, value);
  return *checked({&spec, 1}, args_from_json(*object, {&spec, 1})).find(spec.name);
}

ArgSpec read_argument(const Json& json) {
  const Members members(
      json, {"name", "type", "doc", "required", "per_sample", "min_count", "max_count", "default",
             "min", "max", "non_finite", "path", "choices"});
  ArgSpec spec = {.name = name_in(members),
                  .type = read_type(members),
                  .doc = members.string("doc"),
                  .required = flag(json, "required"),
                  .per_sample = flag(json, "per_sample"),
                  .min = number(json, "min", -HUGE_VAL),
                  .max = number(json, "max", HUGE_VAL),
                  .non_finite = flag(json, "non_finite"),
                  .choices = strings(members, "choices"),
                  .is_path = flag(json, "path")};
  check_members_suit_type(json, spec);
  if (find(json, "min_count") != nullptr) {
    spec.min_count = members.count("min_count");
    spec.max_count = kAnyCount;
  }
  if (find(json, "max_count") != nullptr) spec.max_count = members.count("max_count");
  require(spec.max_count >= std::max<size_t>(spec.min_count, 1), "'max_count' is ", spec.max_count,
          ", expected at least ", std::max<size_t>(spec.min_count, 1));
  require(spec.min <= spec.max, "'min' is ", spec.min, ", which is more than 'max'");
  if (spec.type == ArgType::kDType) {
    for (std::string& choice : spec.choices) {
      const std::optional<DType> dtype = dtype_from_name(choice);
      require(dtype.has_value(), "the choice '", choice, "' is not a dtype");
      choice = name_of(dtype.value());
    }
  }
  if (const Json* value = find(json, "default")) {
    require(!spec.required, "it is required, so it cannot have a default");
    try {
      spec.default_value = checked_value(spec, *value);
    } catch (const Error& error) {
      throw error.within("its default is refused");
    }
  }
  return spec;
}

// Inputs and arguments are the parameters of one function, so no two of them may share a name.
void read_parameters(const Members& members, bool is_reader, Schema& schema) {
  std::set<std::string> reserved(std::begin(kReservedNames), std::end(kReservedNames));
  for (const ArgSpec& spec : schema.arguments) reserved.insert(spec.name);
  std::set<std::string> taken;
  const auto claim = [&](const std::string& name) {
    require(!reserved.contains(name), "Feedline has that name for an argument of its own");
    require(taken.insert(name).second, "another input or argument has that name");
  };
  for_each_part(members, "inputs", "input", kMostInputs, [&](const Json& json) {
    require(!is_reader, "a reader has no inputs");
    claim(schema.input(read_input(json, schema.inputs)).inputs.back().name);
  });
  for_each_part(members, "args", "argument", kMostArguments, [&](const Json& json) {
    const ArgSpec& spec = schema.arg(read_argument(json)).arguments.back();
    claim(spec.name);
    require(!spec.per_sample || !is_reader, "a reader's arguments cannot vary per sample");
  });
}

void read_outputs(const Members& members, Schema& schema) {
  for_each_part(members, "outputs", "output", kMostOutputs, [&](const Json& json) {
    const Members output(json, {"name", "doc"});
    const std::string name = name_in(output);
    require(std::ranges::count(schema.outputs, name, &OutputSpec::name) == 0,
            "another output has that name");
    schema.output({name, output.string("doc")});
  });
  require(!schema.outputs.empty(), "'outputs' has no entry, expected 1 to ", kMostOutputs);

  const std::string counted = members.string("output_for_each");
  if (counted.empty()) return;
  const auto spec = std::ranges::find(schema.arguments, counted, &ArgSpec::name);
  require(spec != schema.arguments.end() && spec->required && !spec->per_sample &&
              spec->min_count > 0 && schema.outputs.size() == 1,
          "'output_for_each' needs exactly one output, and must name a required argument that has "
          "at least one value and does not vary per sample");
  schema.output_for_each(counted);
}

Schema read_schema(const Json& json, bool is_reader) {
  const Members members(
      json, {"name", "doc", "random", "reader", "inputs", "outputs", "args", "output_for_each"});
  Schema schema(name_in(members, /*may_have_dots=*/true), members.string("doc"));
  require(find(json, "reader") == nullptr || flag(json, "reader") == is_reader,
          is_reader ? "'reader' is false, but it is given to fdl_env_add_reader"
                    : "'reader' is true, but it is given to fdl_env_add_operator");
  require(!is_reader || !flag(json, "random"), "a reader cannot be random");
  if (is_reader) schema.reader(nullptr);
  if (flag(json, "random")) schema.random();
  read_parameters(members, is_reader, schema);
  read_outputs(members, schema);
  return schema;
}

}  // namespace

Schema schema_from_json(std::string_view text, bool is_reader) {
  std::string label = "an operator";
  try {
    require(text.size() <= kMostBytes, "it has ", text.size(), " bytes, expected at most ",
            kMostBytes);
    OwnedJson json = parse_json(text);
    label = label_of(*json, label);
    return read_schema(*json, is_reader);
  } catch (const Error& error) {
    throw error.within("the schema of " + label);
  }
}

}  // namespace feedline::plugin
