/* The samples end at the first call that fails. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "feedline.h"

static inline void check(fdl_status status) {
  if (status == FDL_OK) return;
  fprintf(stderr, "error: %s\n", fdl_last_error());
  exit(1);
}
