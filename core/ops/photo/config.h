// timm's config strings, such as rand-m9-mstd0.5-inc1, as the arguments that they stand for.
#pragma once

#include <string>
#include <vector>

#include "op/args.h"

namespace feedline::photo {

// `op` is the operator's name. The values still have to be checked against its schema.
Args args_from_config(std::string_view op, const std::string& config,
                      std::vector<std::string>& warnings);

}  // namespace feedline::photo
