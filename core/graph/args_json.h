// The JSON form of named arguments.
#pragma once

#include <span>

#include "base/json.h"
#include "op/arg_spec.h"

namespace feedline {

OwnedJson value_to_json(const Value& value, const ArgSpec& spec);
OwnedJson args_to_json(const Args& args, std::span<const ArgSpec> specs);

// The specs tell where a string may stand for a number that is not finite.
Args args_from_json(const Json& object, std::span<const ArgSpec> specs = {});

}  // namespace feedline
