#include "support.h"

#include <dirent.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TEXT_SIZE = 4096, MOST_VALUES = 64 };

void expect_status(fdl_status found, fdl_status expected, const char* text, const char* file,
                   int line) {
  const char* message = found == FDL_OK ? "" : fdl_last_error();
  if (found != expected || strstr(message, text) == NULL) {
    fail_msg("%s:%d: status %d \"%s\", expected %d with \"%s\"", file, line, found, message,
             expected, text);
  }
}

void need_gpu(void) {
  if (fdl_gpu_count() > 0) return;
  if (getenv("FEEDLINE_REQUIRE_GPU") != NULL) fail_msg("FEEDLINE_REQUIRE_GPU is set: no GPU");
  skip();
}

bool under_wrapper(const char* word) {
  const char* command = getenv("FEEDLINE_TEST_WRAPPER");
  return command != NULL && strstr(command, word) != NULL;
}

const char* device_of(void** state) {
  if (strcmp(*state, "gpu") == 0) need_gpu();
  return *state;
}

static char* next_path(void) {
  static char paths[16][TEXT_SIZE];
  static unsigned next;
  return paths[next++ % 16];
}

const char* test_data(const char* name) {
  const char* folder = getenv("FEEDLINE_TEST_DATA");
  if (folder == NULL) skip();
  char* path = next_path();
  snprintf(path, TEXT_SIZE, "%s/%s", folder, name);
  return path;
}

static char scratch_folder[256];

static int remove_entry(const char* path, const struct stat* status, int type, struct FTW* walk) {
  (void)status, (void)type, (void)walk;
  return remove(path);
}

static void remove_scratch(void) { nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

const char* scratch(const char* format, ...) {
  if (scratch_folder[0] == '\0') {
    const char* parent = getenv("TMPDIR");
    snprintf(scratch_folder, sizeof scratch_folder, "%s/feedline-XXXXXX", parent ? parent : "/tmp");
    assert_non_null(mkdtemp(scratch_folder));
    atexit(remove_scratch);
  }
  char* path = next_path();
  const int length = snprintf(path, TEXT_SIZE, "%s/", scratch_folder);
  va_list values;
  va_start(values, format);
  vsnprintf(path + length, TEXT_SIZE - length, format, values);
  va_end(values);
  for (char* slash = strchr(path + length, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
  return path;
}

void write_file(const char* path, const void* data, size_t size) {
  FILE* file = fopen(path, "wb");
  assert_non_null(file);
  assert_int_equal(fwrite(data, 1, size, file), size);
  assert_int_equal(fclose(file), 0);
}

void write_text(const char* path, const char* text) { write_file(path, text, strlen(text)); }

static void set_list(fdl_args* args, const char* name, char* list) {
  const char* strings[MOST_VALUES];
  int64_t ints[MOST_VALUES];
  double floats[MOST_VALUES];
  int all_ints = 1;
  int all_floats = 1;
  int64_t count = 0;
  for (char* item = strsep(&list, ","); item != NULL; item = strsep(&list, ","), ++count) {
    assert_true(count < MOST_VALUES);
    char* end = NULL;
    strings[count] = item;
    ints[count] = strtoll(item, &end, 10);
    all_ints &= end != item && *end == '\0';
    floats[count] = strtod(item, &end);
    all_floats &= end != item && *end == '\0';
  }
  OK(all_ints     ? fdl_args_set_ints(args, name, ints, count)
     : all_floats ? fdl_args_set_floats(args, name, floats, count)
                  : fdl_args_set_strings(args, name, strings, count));
}

static fdl_args* parse_args(const char* format, va_list values) {
  char text[TEXT_SIZE];
  vsnprintf(text, sizeof text, format, values);
  fdl_args* args = NULL;
  OK(fdl_args_create(&args));
  char* rest = NULL;
  for (char* item = strtok_r(text, " ", &rest); item != NULL; item = strtok_r(NULL, " ", &rest)) {
    const char* name = strsep(&item, "=");
    set_list(args, name, item);
  }
  return args;
}

/* Declares `args`, from the function's `format` and what follows it. */
#define PARSE_ARGS()                                  \
  va_list format_values;                              \
  va_start(format_values, format);                    \
  fdl_args* args = parse_args(format, format_values); \
  va_end(format_values)

fdl_args* args_of(const char* format, ...) {
  PARSE_ARGS();
  return args;
}

fdl_graph* new_graph(void) {
  fdl_graph* graph = NULL;
  OK(fdl_graph_create(NULL, &graph));
  return graph;
}

fdl_value add(fdl_graph* graph, const char* op, fdl_value input, const char* format, ...) {
  PARSE_ARGS();
  fdl_value value = 0;
  OK(fdl_graph_add(graph, op, args, &input, NULL, input != 0, &value, 1, NULL));
  fdl_args_release(args);
  return value;
}

fdl_status try_add(fdl_graph* graph, const char* op, fdl_value input, fdl_value outputs[2],
                   const char* format, ...) {
  PARSE_ARGS();
  const fdl_status status =
      fdl_graph_add(graph, op, args, &input, NULL, input != 0, outputs, 2, NULL);
  fdl_args_release(args);
  return status;
}

fdl_pipeline* build(fdl_graph* graph, const fdl_value* outputs, int64_t count, const char* format,
                    ...) {
  PARSE_ARGS();
  fdl_pipeline* pipeline = NULL;
  OK(fdl_graph_set_outputs(graph, outputs, NULL, count));
  OK(fdl_pipeline_create(graph, args, &pipeline));
  fdl_args_release(args);
  fdl_graph_release(graph);
  return pipeline;
}

fdl_status try_create(const fdl_graph* graph, fdl_pipeline** pipeline, const char* format, ...) {
  PARSE_ARGS();
  const fdl_status status = fdl_pipeline_create(graph, args, pipeline);
  fdl_args_release(args);
  return status;
}

fdl_outputs* run(fdl_pipeline* pipeline) {
  fdl_outputs* outputs = NULL;
  OK(fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
  return outputs;
}

fdl_batch* output(const fdl_outputs* outputs, int64_t index) {
  fdl_batch* batch = NULL;
  OK(fdl_outputs_get(outputs, index, &batch));
  return batch;
}

fdl_batch* run_one(fdl_pipeline* pipeline) {
  fdl_outputs* outputs = run(pipeline);
  fdl_batch* batch = output(outputs, 0);
  fdl_outputs_release(outputs);
  return batch;
}

fdl_batch_props batch_props(const fdl_batch* batch) {
  fdl_batch_props props = {.struct_size = sizeof props};
  OK(fdl_batch_info(batch, &props));
  return props;
}

fdl_sample_props sample_props(const fdl_batch* batch, int64_t index) {
  fdl_sample_props props = {.struct_size = sizeof props};
  OK(fdl_batch_sample(batch, index, &props));
  return props;
}

fdl_outputs_props outputs_props(const fdl_outputs* outputs) {
  fdl_outputs_props props = {.struct_size = sizeof props};
  OK(fdl_outputs_info(outputs, &props));
  return props;
}

fdl_pipeline_props pipeline_props(const fdl_pipeline* pipeline) {
  fdl_pipeline_props props = {.struct_size = sizeof props};
  OK(fdl_pipeline_info(pipeline, &props));
  return props;
}

int count_warnings(const fdl_pipeline* pipeline, const char* text) {
  const fdl_pipeline_props props = pipeline_props(pipeline);
  int count = 0;
  for (int64_t i = 0; i < props.num_warnings; ++i) count += strstr(props.warnings[i], text) != NULL;
  return count;
}

void* fetch(const fdl_batch* batch) {
  const int64_t size = batch_props(batch).num_bytes;
  void* data = malloc(size + 1);
  OK(fdl_batch_copy_to(batch, data, size, FDL_DEVICE_CPU, FDL_STREAM_NONE, 0));
  return data;
}

fdl_batch_desc dense_desc(const void* data, fdl_dtype dtype, int64_t count, int32_t ndim,
                          const int64_t* shape) {
  return (fdl_batch_desc){.struct_size = sizeof(fdl_batch_desc),
                          .num_samples = count,
                          .dtype = dtype,
                          .ndim = ndim,
                          .shapes = shape,
                          .same_shape = 1,
                          .data = data};
}

void count_release(void* counter) { __atomic_add_fetch((int*)counter, 1, __ATOMIC_SEQ_CST); }

fdl_batch* wrap(fdl_batch_desc desc, int* releases) {
  fdl_batch* batch = NULL;
  OK(fdl_batch_wrap(&desc, FDL_STREAM_NONE, releases ? count_release : NULL, releases, &batch));
  return batch;
}

fdl_status feed(fdl_pipeline* pipeline, const char* name, fdl_batch_desc desc, fdl_stream stream,
                uint32_t flags) {
  fdl_batch* batch = NULL;
  fdl_status status = fdl_batch_wrap(&desc, FDL_STREAM_NONE, NULL, NULL, &batch);
  if (status == FDL_OK)
    status = fdl_pipeline_set_external_input(pipeline, name, batch, stream, flags);
  fdl_batch_release(batch);
  return status;
}

double statistic(const fdl_pipeline* pipeline, const char* key) {
  const char* json = NULL;
  OK(fdl_pipeline_stats(pipeline, &json));
  char quoted[128];
  const int length = snprintf(quoted, sizeof quoted, "\"%s\":", key);
  assert_non_null(strstr(json, quoted));
  double sum = 0;
  for (const char* at = strstr(json, quoted); at != NULL; at = strstr(at + 1, quoted)) {
    sum += strtod(at + length, NULL);
  }
  return sum;
}

void wait_for_statistic(const fdl_pipeline* pipeline, const char* key, double value) {
  for (int waited = 0; statistic(pipeline, key) < value; ++waited) {
    if (waited == 60000) fail_msg("'%s' has not reached %g", key, value);
    sleep_ms(1);
  }
}

void* release_batch(void* batch) {
  fdl_batch_release(batch);
  return NULL;
}

int count_entries(const char* folder) {
  DIR* entries = opendir(folder);
  assert_non_null(entries);
  int count = 0;
  while (readdir(entries) != NULL) ++count;
  closedir(entries);
  return count;
}

void sleep_ms(int milliseconds) { usleep(milliseconds * 1000); }

/* Copies of an exception share their text, by a count in libstdc++ that TSan cannot see. */
// NOLINTNEXTLINE(bugprone-reserved-identifier): TSan's name.
__attribute__((visibility("default"))) const char* __tsan_default_suppressions(void) {
  return "race:std::runtime_error::~runtime_error";
}
