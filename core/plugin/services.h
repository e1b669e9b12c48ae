// The table of C functions through which a plug-in calls the library.
#pragma once

#include "feedline_plugin.h"

namespace feedline::plugin {

// Each takes an fdl_env that is an Env.
extern const fdl_services kServices;

}  // namespace feedline::plugin
