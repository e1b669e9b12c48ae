#include <feedline.h>
#include <stdio.h>

static const char GRAPH[] = /* Or build one with fdl_graph_add. */
    "{\"format\": \"feedline.graph\", \"version\": 1, \"options\": {\"batch_size\": 32},"
    " \"nodes\": ["
    "  {\"name\": \"a\", \"op\": \"readers.file\", \"args\": {\"file_root\": \"photos\"}},"
    "  {\"name\": \"b\", \"op\": \"decoders.image\", \"inputs\": [\"a\"]}],"
    " \"outputs\": [{\"value\": \"b\"}]}";

int main(void) {
  fdl_graph* graph = NULL;
  fdl_pipeline* pipeline = NULL;
  fdl_outputs* outputs = NULL;
  fdl_batch* images = NULL;
  fdl_batch_props props = {.struct_size = sizeof props};
  const int failed = fdl_graph_from_json(GRAPH, &graph) ||
                     fdl_pipeline_create(graph, NULL, &pipeline) ||
                     fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs) ||
                     fdl_outputs_get(outputs, 0, &images) || fdl_batch_info(images, &props);
  failed ? puts(fdl_last_error()) : printf("%d images\n", (int)props.num_samples);
  fdl_batch_release(images);
  fdl_outputs_release(outputs);
  fdl_pipeline_release(pipeline);
  fdl_graph_release(graph);
  return failed;
}
