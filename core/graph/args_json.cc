#include "graph/args_json.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace feedline {
namespace {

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

}  // namespace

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

Args args_from_json(const Json& object, std::span<const ArgSpec> specs) {
  Args args;
  for (const auto& [name, value] : object.items()) {
    if (value.is_null()) continue;
    const auto spec = std::ranges::find(specs, name, &ArgSpec::name);
    const bool non_finite = spec != specs.end() && spec->non_finite;
    args.set(name, value_from_json(non_finite ? with_non_finite_as_numbers(value) : value, name));
  }
  return args;
}

}  // namespace feedline
