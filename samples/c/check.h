/* Checked calls: the samples end at the first that fails. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "feedline.h"

static inline void check(fdl_status status) {
  if (status == FDL_OK) return;
  fprintf(stderr, "error: %s\n", fdl_last_error());
  exit(1);
}

static inline fdl_args* new_args(void) {
  fdl_args* args = NULL;
  check(fdl_args_create(&args));
  return args;
}

static inline void set_int(fdl_args* args, const char* name, int64_t value) {
  check(fdl_args_set_ints(args, name, &value, 1));
}

static inline void set_string(fdl_args* args, const char* name, const char* value) {
  check(fdl_args_set_strings(args, name, &value, 1));
}
