#include "plugin_support.h"

#include <stdlib.h>

#include "plugin_files.h"

int load_plugins(void** state) {
  (void)state;
  return fdl_load_plugin(plugin_path("sample_plugin"), NULL) ||
         fdl_load_plugin(plugin_path("test_plugin"), NULL);
}

void expect_bytes(fdl_batch* batch, const void* expected, size_t size) {
  assert_int_equal(batch_props(batch).num_bytes, size);
  void* found = fetch(batch);
  assert_memory_equal(found, expected, size);
  free(found);
  fdl_batch_release(batch);
}

fdl_value add_with(fdl_graph* graph, const char* op, const fdl_value* inputs, int count,
                   const char* per_sample, fdl_args* args) {
  const char* names[3] = {NULL};
  names[count - 1] = per_sample;
  fdl_value value = 0;
  OK(fdl_graph_add(graph, op, args, inputs, names, count, &value, 1, NULL));
  fdl_args_release(args);
  return value;
}

fdl_graph* range_through(const char* op, const char* device, const char* args) {
  fdl_graph* graph = new_graph();
  fdl_value value = add(graph, "test.range", 0, "name=Range size=8");
  value = add(graph, op, value, "name=it device=%s %s", device, args);
  OK(fdl_graph_set_outputs(graph, &value, NULL, 1));
  return graph;
}

fdl_pipeline* pipeline_of(fdl_graph* graph, const char* options) {
  fdl_pipeline* pipeline = NULL;
  OK(try_create(graph, &pipeline, "batch_size=4 %s", options));
  fdl_graph_release(graph);
  return pipeline;
}
