#include "plugin/arguments.h"

#include <algorithm>

#include "data/element.h"
#include "plugin/env.h"

namespace feedline::plugin {
namespace {

void check_index(const ArgSpec& spec, int64_t index, size_t count) {
  require_of_plugin(index >= 0 && index < static_cast<int64_t>(count), "the plug-in reads value ",
                    index, " of argument '", spec.name, "', which has ", count);
}

void check_type(const ArgSpec& spec, bool suits, const char* read_as) {
  require_of_plugin(suits, "the plug-in reads argument '", spec.name, "' as ", read_as,
                    ", but its type is ", name_of(spec.type));
}

bool is_text(const ArgSpec& spec) {
  return spec.type == ArgType::kString || spec.type == ArgType::kDType;
}

}  // namespace

Arguments::Arguments(std::span<const ArgSpec> specs, RunContext& context)
    : specs_(specs), constants_(context.args()) {
  for (const ArgSpec& spec : specs) {
    if (!spec.per_sample || context.per_sample(spec.name) == nullptr) continue;
    per_sample_.push_back({&spec, context.numbers(spec.name)});
  }
  for (PerSample& values : per_sample_) {
    values.lists.resize(context.size());
    context.for_each_sample([&](int64_t i) { values.lists[i] = values.numbers.list(i); });
  }
}

const ArgSpec& Arguments::spec_of(std::string_view name) const {
  const auto it = std::ranges::find(specs_, name, &ArgSpec::name);
  require_of_plugin(it != specs_.end(), "the plug-in asks for argument '", name,
                    "', which is not in its schema");
  return *it;
}

const ArgSpec& Arguments::readable(std::string_view name) const {
  const ArgSpec& spec = spec_of(name);
  require_of_plugin(given_ == nullptr || !spec.per_sample, "the plug-in's check reads argument '",
                    name, "', which may vary per sample");
  return spec;
}

const Arguments::PerSample* Arguments::per_sample(const ArgSpec& spec) const {
  const auto it = std::ranges::find(per_sample_, &spec, &PerSample::spec);
  return it == per_sample_.end() ? nullptr : &*it;
}

const Value& Arguments::constant(const ArgSpec& spec, int64_t index) const {
  const Value* value = constants_.find(spec.name);
  if (value == nullptr) {
    fail(Status::kUserCode, "the plug-in reads argument '", spec.name,
         "', which was not given and has no default");
  }
  check_index(spec, index, value->size());
  return *value;
}

Arguments::List Arguments::list_of(const PerSample& values, int64_t sample) {
  require_of_plugin(sample >= 0 && sample < std::ssize(values.lists),
                    "the plug-in asks for sample ", sample, " among ", values.lists.size());
  return values.lists[sample];
}

bool Arguments::has(std::string_view name) const {
  return per_sample(spec_of(name)) != nullptr || constants_.has(name) ||
         (given_ != nullptr && given_->has(name));
}

int64_t Arguments::count(std::string_view name, int64_t sample) const {
  if (const PerSample* values = per_sample(readable(name))) {
    const List list = list_of(*values, sample);
    return list ? std::ssize(*list) : 0;
  }
  const Value* value = constants_.find(name);
  return value != nullptr ? static_cast<int64_t>(value->size()) : 0;
}

double Arguments::number(std::string_view name, int64_t sample, int64_t index) const {
  const ArgSpec& spec = readable(name);
  check_type(spec, !is_text(spec), "a number");
  if (const PerSample* values = per_sample(spec)) {
    const List list = list_of(*values, sample);
    if (!list) return 0;
    check_index(spec, index, list->size());
    return (*list)[index];
  }
  const Value::Items& items = constant(spec, index).items();
  if (const auto* floats = std::get_if<Value::Floats>(&items)) return (*floats)[index];
  return static_cast<double>(std::get<Value::Ints>(items)[index]);
}

int64_t Arguments::integer(std::string_view name, int64_t sample, int64_t index) const {
  const ArgSpec& spec = readable(name);
  check_type(spec, spec.type != ArgType::kFloat && spec.type != ArgType::kString, "an integer");
  if (spec.type == ArgType::kDType) {
    return static_cast<int64_t>(dtype_from_name(string(name, index)).value());
  }
  if (per_sample(spec) != nullptr) return convert<int64_t>(number(name, sample, index));
  return std::get<Value::Ints>(constant(spec, index).items())[index];
}

const char* Arguments::string(std::string_view name, int64_t index) const {
  const ArgSpec& spec = readable(name);
  check_type(spec, is_text(spec), "a string");
  return std::get<Value::Strings>(constant(spec, index).items())[index].c_str();
}

}  // namespace feedline::plugin
