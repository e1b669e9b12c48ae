#include "plugin_files.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "support.h"

const char* plugin_path(const char* name) {
  static __thread char path[2 * PATH_MAX];
  char program[PATH_MAX];
  assert_non_null(realpath("/proc/self/exe", program));
  snprintf(path, sizeof path, "%s/../lib/lib%s.so", dirname(program), name);
  return path;
}
