#include "text_programs.h"

#include <stdio.h>
#include <string.h>

enum { MOST = 32 }; /* The most named values of a program. */

static const char START[] =
    "file label = readers.file | file_root=%s\n"
    "one = constant | idata=1 shape=1\n"
    "two = constant | idata=2 shape=1\n"
    "rest = math.mod label two |\n"
    "odd = math.eq rest one |\n"
    "even = math.ne rest one |\n"
    "never = math.gt rest two |\n"
    "always = math.lt rest two |\n"
    "low = math.le label two |\n"
    "high = math.gt label two |\n"
    "%s";

/* What the lines are applied to: a graph, or else the step of a debug pipeline. */
typedef struct {
  fdl_graph* graph;
  fdl_op_context context;
  const char* names[MOST];
  fdl_value values[MOST];
  fdl_batch* batches[MOST];
  int count;
} Target;

typedef struct {
  const char* names[MOST];
  fdl_value values[MOST];
  const fdl_batch* batches[MOST];
  int count;
} Inputs;

static Inputs inputs_of(const Target* target, char* words) {
  Inputs inputs = {0};
  for (char* word = NULL; (word = strsep(&words, " ")) != NULL;) {
    if (*word == '\0') continue;
    if (strchr(word, '=') != NULL) inputs.names[inputs.count] = strsep(&word, "=");
    int k = 0;
    while (k < target->count && strcmp(target->names[k], word) != 0) ++k;
    assert_true(k < target->count);
    inputs.values[inputs.count] = target->values[k];
    inputs.batches[inputs.count++] = target->batches[k];
  }
  return inputs;
}

static fdl_status apply_line(Target* target, char* line) {
  char* results = strsep(&line, "=");
  char* words = strsep(&line, "|") + 1;
  const char* name = strsep(&words, " ");
  const Inputs in = inputs_of(target, words);
  fdl_args* args = args_of("%s", line);
  fdl_status status = FDL_OK;
  if (target->graph != NULL) {
    status = fdl_graph_add(target->graph, name, args, in.values, in.names, in.count,
                           &target->values[target->count], 2, NULL);
  } else {
    fdl_op* op = NULL;
    OK(fdl_op_create(name, args, in.names, in.count, &op));
    status = fdl_op_run(op, in.batches, in.count, &target->context, &target->batches[target->count],
                        2, NULL);
    fdl_op_release(op);
  }
  fdl_args_release(args);
  for (const char* word = NULL; *(word = strsep(&results, " ")) != '\0';) {
    target->names[target->count++] = word;
  }
  return status;
}

static fdl_status apply(Program program, Target target) {
  char text[2048];
  snprintf(text, sizeof text, START, program.folder, program.text);
  for (char* at = text; (at = strstr(at, "=DEV")) != NULL;) memcpy(++at, program.device, 3);
  char* rest = text;
  char* line = strsep(&rest, "\n");
  fdl_status status = FDL_OK;
  for (; rest != NULL && status == FDL_OK; line = strsep(&rest, "\n")) {
    status = apply_line(&target, line);
  }
  if (status == FDL_OK) {
    const Inputs out = inputs_of(&target, line);
    status = target.graph != NULL
                 ? fdl_graph_set_outputs(target.graph, out.values, NULL, out.count)
                 : fdl_pipeline_end_step(target.context.pipeline, out.batches, NULL, out.count);
  }
  for (int i = 0; i < target.count; ++i) fdl_batch_release(target.batches[i]);
  return status;
}

fdl_graph* graph_of(Program program) {
  fdl_graph* graph = new_graph();
  OK(apply(program, (Target){.graph = graph}));
  return graph;
}

fdl_pipeline* create_pipeline(fdl_graph* graph, const char* options) {
  fdl_pipeline* pipeline = NULL;
  OK(try_create(graph, &pipeline, "batch_size=%d seed=7 num_threads=2 %s", PHOTOS, options));
  fdl_graph_release(graph);
  return pipeline;
}

fdl_status try_debug_step(Program program, fdl_pipeline* pipeline, fdl_outputs** outputs) {
  Target target = {.context = FDL_OP_CONTEXT_INIT};
  target.context.pipeline = pipeline;
  fdl_status status = FDL_OK;
  while ((status = fdl_pipeline_run(pipeline, 0, outputs)) == FDL_STEP_DUE) {
    status = apply(program, target);
    if (status != FDL_OK && status != FDL_STEP_DUE) break;
  }
  return status;
}

fdl_outputs* debug_step(Program program, fdl_pipeline* pipeline) {
  fdl_outputs* outputs = NULL;
  OK(try_debug_step(program, pipeline, &outputs));
  return outputs;
}

fdl_outputs* first_step(Program program, const char* options) {
  fdl_pipeline* pipeline = create_pipeline(graph_of(program), options);
  fdl_outputs* outputs = run(pipeline);
  fdl_pipeline_release(pipeline);
  return outputs;
}
