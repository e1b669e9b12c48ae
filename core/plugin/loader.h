// Loading plug-ins; see fdl_load_plugin.
#pragma once

#include <string>

namespace feedline::plugin {

// Returns the schemas of the file's operators as JSON, also if it had been loaded before.
std::string load(const std::string& path);

}  // namespace feedline::plugin
