/* Reads what a release has stored. */
#pragma once

#include <stdio.h>

#include "support.h"

/* The text is valid until the next call. */
static const char* stored(const char* path) {
  static char text[4096];
  FILE* file = fopen(path, "rb");
  assert_non_null(file);
  text[fread(text, 1, sizeof text - 1, file)] = '\0';
  fclose(file);
  return text;
}
