/* sample.lines: a reader whose samples are the lines of a text file. */
#pragma once

#include <feedline_plugin.h>

void add_lines(fdl_env* env);
