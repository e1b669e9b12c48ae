// The arguments that say how a reader reaches s3://, http:// and https:// paths.
#pragma once

#include <vector>

#include "op/arg_spec.h"

namespace feedline {

// None of them holds a secret, and none changes a sample.
std::vector<ArgSpec> storage_args();

bool is_storage_arg(std::string_view name);

// Any node's arguments as a stored graph has them, which is without secrets.
Args as_stored(const Args& args, std::span<const ArgSpec> specs);

}  // namespace feedline
