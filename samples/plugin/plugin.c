/* A sample plug-in: an operator with CPU and CUDA code, and a reader. */
#include <feedline_plugin.h>

#include "lines.h"
#include "noise.h"

FDL_PLUGIN_INIT(env) {
  add_noise(env);
  add_lines(env);
}
