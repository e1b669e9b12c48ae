// The listing of every operator and the pipeline options, from which bindings are generated.
#pragma once

#include <string>

namespace feedline {

std::string schemas_to_json();

}  // namespace feedline
