// Reading a plug-in's schema, which feedline_plugin.h describes.
#pragma once

#include <string_view>

#include "op/schema.h"

namespace feedline::plugin {

// The schema without any code. Errors name the operator and the part at fault.
Schema schema_from_json(std::string_view text, bool is_reader);

}  // namespace feedline::plugin
