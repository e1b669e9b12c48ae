// The arguments that say how a reader reaches s3://, http:// and https:// paths.
#pragma once

#include <vector>

#include "op/arg_spec.h"

namespace feedline {

// None of them holds a secret, and none changes a sample.
std::vector<ArgSpec> storage_args();

bool is_storage_arg(std::string_view name);

// A value of any argument as a stored graph has it, which is without secrets.
std::string as_stored(const std::string& value, const ArgSpec& spec);

}  // namespace feedline
