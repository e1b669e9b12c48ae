/* Small programs over photos, written as text, so that one runs as a graph and in debug mode.
 *
 * A program has a line for each node, as in "b = flip a when=c | vertical=1". After the operator
 * come the inputs and per-sample arguments, and after the bar the constants. A line with only names
 * gives the outputs.
 *
 * Each program starts with `file` and `label`, where photo i has the label i, and with conditions
 * on the label: `odd`, `even`, `low` (up to 2), `high`, `always` and `never`. */
#pragma once

#include "support.h"

enum { PHOTOS = 8 }; /* The size of the folder, and of a batch. */

typedef struct {
  const char* folder;
  const char* device; /* Goes in place of each "DEV". */
  const char* text;
} Program;

fdl_graph* graph_of(Program program);

/* It releases the graph. */
fdl_pipeline* create_pipeline(fdl_graph* graph, const char* options);

/* The first step of the program's graph. */
fdl_outputs* first_step(Program program, const char* options);

/* The next step of a debug pipeline, with the program as its body. */
fdl_status try_debug_step(Program program, fdl_pipeline* pipeline, fdl_outputs** outputs);
fdl_outputs* debug_step(Program program, fdl_pipeline* pipeline);
