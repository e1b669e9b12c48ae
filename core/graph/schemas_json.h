// The listing of every operator and the pipeline options, from which bindings are generated.
#pragma once

#include <span>
#include <string>

namespace feedline {

struct Schema;

std::string schemas_to_json();

// The same form for some operators, with no options.
std::string schemas_to_json(std::span<const Schema> schemas);

}  // namespace feedline
