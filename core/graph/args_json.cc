#include "graph/args_json.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/error.h"
#include "op/storage_args.h"

namespace feedline {
namespace {

// JSON has no such numbers, so they are written as these strings.
constexpr std::pair<std::string_view, double> kNonFinite[] = {
    {"inf", HUGE_VAL}, {"-inf", -HUGE_VAL}, {"nan", NAN}};

Json item_to_json(const std::string& item, const ArgSpec& /*spec*/) { return item; }

template <class Number>
Json item_to_json(Number item, const ArgSpec& spec) {
  if (spec.type == ArgType::kBool) return item != 0;
  for (const auto& [text, number] : kNonFinite) {
    if (spec.non_finite && (std::isnan(number) ? std::isnan(item) : item == number)) return text;
  }
  return item;
}

std::optional<double> non_finite_number(const Json& item) {
  for (const auto& [text, number] : kNonFinite) {
    if (item.is_string() && item.get_ref<const std::string&>() == text) return number;
  }
  return std::nullopt;
}

Value value_from_json(const Json& json, const std::string& name, bool non_finite) {
  Value::Ints integers;
  Value::Floats numbers;
  Value::Strings strings;
  // Iterating over anything but an array or an object gives the thing itself.
  const bool flat = !json.is_object() && std::ranges::all_of(json, [](const Json& item) {
    return item.is_number() || item.is_boolean() || item.is_string();
  });
  for (const Json& item : json) {
    if (!flat) break;
    if (const auto number = non_finite ? non_finite_number(item) : std::nullopt) {
      numbers.push_back(*number);
    } else if (item.is_string()) {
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

}  // namespace

OwnedJson value_to_json(const Value& value, const ArgSpec& spec) {
  const auto convert = [&](const auto& item) { return item_to_json(item, spec); };
  return std::visit(
      [&](const auto& items) -> OwnedJson {
        if (spec.max_count == 1 && items.size() == 1) return convert(items[0]);
        return OwnedJson::array(items, convert);
      },
      value.items());
}

OwnedJson args_to_json(const Args& args, std::span<const ArgSpec> specs) {
  auto object = OwnedJson::object();
  for (const auto& [name, value] : as_stored(args, specs)) {
    object.set(name, value_to_json(value, find_spec(specs, name)));
  }
  return object;
}

Args args_from_json(const Json& object, std::span<const ArgSpec> specs) {
  Args args;
  for (const auto& [name, value] : object.items()) {
    if (value.is_null()) continue;
    const auto spec = std::ranges::find(specs, name, &ArgSpec::name);
    args.set(name, value_from_json(value, name, spec != specs.end() && spec->non_finite));
  }
  return args;
}

}  // namespace feedline
