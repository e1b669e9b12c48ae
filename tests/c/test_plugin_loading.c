/* Loading plug-ins: what is refused, and what loading means for the process. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utime.h>

#include "plugin_files.h"
#include "support.h"

#define JSON(...) #__VA_ARGS__

static fdl_status load(const char* name) { return fdl_load_plugin(plugin_path(name), NULL); }

static bool is_listed(const char* op) {
  const char* json = NULL;
  OK(fdl_schemas(&json));
  return strstr(json, op) != NULL;
}

/* A copy of the first `percent` of a plug-in, which is another library to the system. */
static const char* copy_of(const char* name, const char* to, int percent) {
  struct stat status;
  assert_int_equal(stat(plugin_path(name), &status), 0);
  char* data = malloc(status.st_size);
  FILE* file = fopen(plugin_path(name), "rb");
  assert_int_equal(fread(data, 1, status.st_size, file), status.st_size);
  fclose(file);
  const char* path = scratch("%s", to);
  write_file(path, data, status.st_size * percent / 100);
  free(data);
  return path;
}

static void files_that_are_no_plugins_are_refused(void** state) {
  (void)state;
  const char* json = "stale";
  GIVES(INVALID, "'path' is null", fdl_load_plugin(NULL, &json));
  assert_null(json);
  GIVES(FDL_ERROR_NOT_FOUND, "missing.so': cannot open it: No such file",
        fdl_load_plugin(scratch("missing.so"), NULL));
  GIVES(FDL_ERROR_NOT_FOUND, "plug-in 'libm.so.6': cannot open",
        fdl_load_plugin("libm.so.6", NULL));
  GIVES(INVALID, "it is not a file", fdl_load_plugin(scratch("folder/"), NULL));
  write_text(scratch("notes.so"),
             "Not a library, though it is long enough to have the header of one.");
  GIVES(INVALID, "it is not a shared library", fdl_load_plugin(scratch("notes.so"), NULL));
  GIVES(INVALID, "the file is cut short",
        fdl_load_plugin(copy_of("sample_plugin", "half.so", 50), NULL));
  GIVES(INVALID, "it is no Feedline plug-in, as it does not export fdl_plugin_init",
        load("test_plugin_no_init"));
  GIVES(INVALID, "it was built for version 1000 of the plug-in ABI, but this release",
        load("test_plugin_future"));
}

static void a_plugin_that_fails_adds_nothing(void** state) {
  (void)state;
  for (int round = 0; round < 2; ++round) {
    GIVES(INVALID, "duplicate.so': there is already an operator named 'resize'",
          load("test_plugin_duplicate"));
    GIVES(FDL_ERROR_NOT_FOUND, "failing.so': 3 tables are missing", load("test_plugin_failing"));
  }
  assert_false(is_listed("faulty.sound"));
  GIVES(INVALID, "it adds no operator and no reader", load("test_plugin_schema"));
}

static fdl_status load_schema(const char* path, const char* variable, const char* schema,
                              const char** json) {
  setenv(variable, schema, 1);
  const fdl_status status = fdl_load_plugin(path, json);
  unsetenv(variable);
  return status;
}

/* The schema of "a.b", with one output and these further members. */
static fdl_status load_members(const char* variable, const char* members) {
  char schema[8192];
  snprintf(schema, sizeof schema, "{\"name\": \"a.b\", \"outputs\": [{\"name\": \"y\"}], %s}",
           members);
  return load_schema(plugin_path("test_plugin_schema"), variable, schema, NULL);
}

static const char OPERATOR[] = "FEEDLINE_TEST_OPERATOR_SCHEMA";
static const char READER[] = "FEEDLINE_TEST_READER_SCHEMA";

// clang-format off
static const char* const BAD_SCHEMAS[][2] = {
  {"{\"name\": ", "the schema of an operator: [json.exception.parse_error"},
  {"[]", "found array, expected an object"},
  {JSON({"outputs": [{"name": "y"}]}), "'name' is required"},
  {JSON({"name": "a..b"}), "the name 'a..b' must start with a letter"},
  {JSON({"name": "my-op"}), "the name 'my-op' must start with a letter"},
  {JSON({"name": "a.b"}), "the schema of 'a.b': 'outputs' has no entry, expected 1 to 256"},
  {JSON({"name": "a.b", "outputs": [{"name": "y"}, {"name": "y"}]}), "another output has that"},
  {JSON({"name": "decoders", "outputs": [{"name": "y"}]}), "'decoders' cannot be both an operator"},
  {JSON({"name": "resize.more", "outputs": [{"name": "y"}]}), "the group of 'resize.more'"}};

static const char* const BAD_MEMBERS[][2] = {
  {JSON("input": []), "unknown member 'input' (did you mean 'inputs'?)"},
  {JSON("name": "c"), "the member 'name' is given twice"},
  {JSON("random": 1), "'random' is number, expected true or false"},
  {JSON("reader": true), "'reader' is true, but it is given to fdl_env_add_operator"},
  {JSON("output_for_each": "n"), "'output_for_each' needs exactly one output, and must name"},
  {JSON("inputs": ["x"]), "input 0: found string, expected an object"},
  {JSON("inputs": [{"name": "x", "layouts": ["HH"]}]), "input 'x': the layout 'HH' names an axis"},
  {JSON("inputs": [{"name": "x", "optional": true}, {"name": "z"}]), "input 'z': it is not option"},
  {JSON("inputs": [{"name": "x", "repeats": true}, {"name": "z"}]), "follows an input that repeat"},
  {JSON("inputs": [{"name": "x"}], "args": [{"name": "x", "type": "int"}]), "another input or arg"},
  {JSON("args": [{"name": "device", "type": "int"}]), "argument 'device': Feedline has that name"},
  {JSON("args": [{"name": "batch_size", "type": "int"}]), "'batch_size': Feedline has that name"},
  {JSON("args": [{"name": "seed", "type": "int"}]), "argument 'seed': Feedline has that name"}};

static const char* const BAD_ARGUMENTS[][2] = {
  {JSON("type": "double"), "argument 'k': 'type' is \"double\", expected one of bool, int"},
  {JSON("type": "string", "per_sample": true), "'per_sample' does not apply to the type string"},
  {JSON("type": "string", "min": 0), "'min' does not apply to the type string"},
  {JSON("type": "int", "choices": ["a"]), "'choices' does not apply to the type int"},
  {JSON("type": "int", "non_finite": true), "'non_finite' does not apply to the type int"},
  {JSON("type": "float", "path": true), "'path' does not apply to the type float"},
  {JSON("type": "dtype", "choices": ["real"]), "the choice 'real' is not a dtype"},
  {JSON("type": "int", "min": 2, "max": 1), "'min' is 2, which is more than 'max'"},
  {JSON("type": "int", "min_count": 3, "max_count": 2), "'max_count' is 2, expected at least 3"},
  {JSON("type": "int", "min_count": -1), "'min_count' must be a whole number"},
  {JSON("type": "int", "required": true, "default": 1), "so it cannot have a default"},
  {JSON("type": "int", "max": 1, "default": 2), "its default is refused: argument 'k' is 2"},
  {JSON("type": "int", "default": [1, 2]), "its default is refused: argument 'k' has 2 values"},
  {JSON("type": "int", "default": "one"), "its default is refused: argument 'k' is the string"}};

static const char* const BAD_READERS[][2] = {
  {JSON("inputs": [{"name": "x"}]), "a reader has no inputs"},
  {JSON("random": true), "a reader cannot be random"},
  {JSON("args": [{"name": "shard_id", "type": "int"}]), "Feedline has that name"},
  {JSON("args": [{"name": "k", "type": "int", "per_sample": true}]), "cannot vary per sample"}};
// clang-format on

static void bad_schemas_are_refused(void** state) {
  (void)state;
  char text[4096];
  const char* path = plugin_path("test_plugin_schema");
  for (int i = 0; i < COUNT(BAD_SCHEMAS); ++i) {
    GIVES(INVALID, BAD_SCHEMAS[i][1], load_schema(path, OPERATOR, BAD_SCHEMAS[i][0], NULL));
  }
  for (int i = 0; i < COUNT(BAD_MEMBERS); ++i) {
    GIVES(INVALID, BAD_MEMBERS[i][1], load_members(OPERATOR, BAD_MEMBERS[i][0]));
  }
  for (int i = 0; i < COUNT(BAD_ARGUMENTS); ++i) {
    snprintf(text, sizeof text, "\"args\": [{\"name\": \"k\", %s}]", BAD_ARGUMENTS[i][0]);
    GIVES(INVALID, BAD_ARGUMENTS[i][1], load_members(OPERATOR, text));
  }
  for (int i = 0; i < COUNT(BAD_READERS); ++i) {
    GIVES(INVALID, BAD_READERS[i][1], load_members(READER, BAD_READERS[i][0]));
  }

  snprintf(text, sizeof text, "\"inputs\": [{\"name\": \"x%0128d\"}]", 0);
  GIVES(INVALID, "the name has 129 bytes, expected at most 128", load_members(OPERATOR, text));
  int length = sprintf(text, "\"inputs\": [{}");
  for (int i = 0; i < 64; ++i) length += sprintf(text + length, ",{}");
  sprintf(text + length, "]");
  GIVES(INVALID, "'inputs' has 65 entries, expected at most 64", load_members(OPERATOR, text));
  assert_false(is_listed("\"a.b\""));
}

static void without_spaces(const char* text, char* to) {
  for (; *text != '\0'; ++text) {
    if (*text != ' ' && *text != '\n') *to++ = *text;
  }
  *to = '\0';
}

static void a_schema_comes_back_as_it_was_written(void** state) {
  (void)state;
  // clang-format off
  const char* const parts[] = {
    JSON("name": "whole.op", "doc": "D.", "random": true, "reader": false),
    JSON("inputs": [{"name": "x", "doc": "X.", "layouts": ["HW"], "optional": true,
                     "repeats": true}]),
    JSON("outputs": [{"name": "y", "doc": "Y."}]),
    JSON({"name": "a", "type": "float", "doc": "A.", "required": false, "per_sample": true,
          "min_count": 2, "default": [0.5, "inf"], "min": -1.0, "max": 1.0, "non_finite": true},
         {"name": "b", "type": "string", "doc": "B.", "required": true, "per_sample": false,
          "min_count": 1, "max_count": 3, "path": true, "choices": ["p", "q"]}),
    JSON("output_for_each": "b")};
  // clang-format on
  char schema[2048];
  snprintf(schema, sizeof schema, "{%s, %s, %s, \"args\": [%s], %s}", parts[0], parts[1], parts[2],
           parts[3], parts[4]);
  const char* json = NULL;
  OK(load_schema(copy_of("test_plugin_schema", "whole.so", 100), OPERATOR, schema, &json));
  char* listed = malloc(strlen(json) + 1);
  without_spaces(json, listed);
  assert_non_null(strstr(listed, "{\"options\":[],\"operators\":[{\"name\":\"whole.op\""));
  assert_null(strstr(listed, "resize"));
  for (int i = 0; i < COUNT(parts); ++i) {
    without_spaces(parts[i], schema);
    assert_non_null(strstr(listed, schema));
  }
  free(listed);
  assert_true(is_listed("whole.op"));
}

static void* load_and_use(void* schemas) {
  const char* json = NULL;
  OK(fdl_load_plugin(plugin_path("test_plugin"), &json));
  *(char**)schemas = strdup(json);
  fdl_graph* graph = new_graph();
  const fdl_value value = add(graph, "test.range", 0, "size=4");
  fdl_pipeline* pipeline = build(graph, &value, 1, "batch_size=4");
  fdl_batch_release(run_one(pipeline));
  fdl_pipeline_release(pipeline);
  return NULL;
}

static void threads_may_load_one_file_at_once(void** state) {
  (void)state;
  pthread_t threads[4];
  char* schemas[COUNT(threads)];
  for (int i = 0; i < COUNT(threads); ++i) {
    assert_int_equal(pthread_create(&threads[i], NULL, load_and_use, (void*)&schemas[i]), 0);
  }
  for (int i = 0; i < COUNT(threads); ++i) assert_int_equal(pthread_join(threads[i], NULL), 0);
  assert_non_null(strstr(schemas[0], "\"test.copy\""));
  for (int i = 1; i < COUNT(threads); ++i) assert_string_equal(schemas[i], schemas[0]);
  for (int i = 0; i < COUNT(threads); ++i) free(schemas[i]);
}

static void a_file_is_the_same_by_any_path_and_a_copy_is_not(void** state) {
  (void)state;
  const char* schema = "{\"name\": \"same.op\", \"outputs\": [{\"name\": \"y\"}]}";
  const char* path = copy_of("test_plugin_schema", "same.so", 100);
  OK(load_schema(path, OPERATOR, schema, NULL));
  assert_int_equal(symlink(path, scratch("link.so")), 0);
  const int before = open(".", O_RDONLY);
  assert_int_equal(chdir(scratch("")), 0);
  OK(fdl_load_plugin("link.so", NULL));
  assert_int_equal(fchdir(before), 0);
  close(before);
  assert_null(fdl_next_warning());
  GIVES(INVALID, "there is already an operator named 'same.op'",
        load_schema(copy_of("test_plugin_schema", "other.so", 100), OPERATOR, schema, NULL));

  assert_int_equal(utime(path, &(struct utimbuf){1000, 1000}), 0);
  OK(fdl_load_plugin(path, NULL));
  assert_non_null(strstr(fdl_next_warning(), "same.so': the file has changed since it was loaded"));
}

static void a_stored_graph_needs_its_plugin_loaded(void** state) {
  (void)state;
  // clang-format off
  const char* stored = JSON({"format": "feedline.graph", "version": 1,
                             "nodes": [{"op": "sample.lines", "args": {"path": "a.txt"}}]});
  // clang-format on
  fdl_graph* graph = NULL;
  GIVES(INVALID, "unknown operator 'sample.lines'; if it is a plug-in's, load that plug-in first",
        fdl_graph_from_json(stored, &graph));
  OK(load("sample_plugin"));
  OK(fdl_graph_from_json(stored, &graph));
  fdl_graph_release(graph);
}

/* The plug-in's exit handler is newer than the first pipeline's, so it would run before that. */
static int exit_while_plugin_runs(const char* device) {
  fdl_graph* graph = new_graph();
  fdl_value value = add(graph, "random.uniform", 0, "device=%s", device);
  run(build(graph, &value, 1, "batch_size=1"));
  setenv("FEEDLINE_TEST_SLOW_EXIT", "1", 1);
  OK(load("test_plugin"));
  graph = new_graph();
  value = add(graph, "test.copy", add(graph, "test.range", 0, "size=100"), "device=%s", device);
  value = add(graph, "test.stateful", value, "milliseconds=100");
  fdl_pipeline* pipeline = build(graph, &value, 1, "batch_size=1 prefetch_queue_depth=1");
  run(pipeline);
  sleep_ms(30); /* The lane is inside the next step by then. */
  return 0;
}

static void pipelines_stop_before_a_plugins_exit_handlers(void** state) {
  const char* device = device_of(state);
  const pid_t child = fork();
  if (child == 0) {
    execl("/proc/self/exe", "test_plugin_loading", device, NULL);
    _exit(127);
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

int main(int argc, char** argv) {
  if (argc > 1) return exit_while_plugin_runs(argv[1]);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(files_that_are_no_plugins_are_refused),
      cmocka_unit_test(a_plugin_that_fails_adds_nothing),
      cmocka_unit_test(bad_schemas_are_refused),
      cmocka_unit_test(a_schema_comes_back_as_it_was_written),
      cmocka_unit_test(threads_may_load_one_file_at_once),
      cmocka_unit_test(a_file_is_the_same_by_any_path_and_a_copy_is_not),
      cmocka_unit_test(a_stored_graph_needs_its_plugin_loaded),
      ON_BOTH_DEVICES(pipelines_stop_before_a_plugins_exit_handlers),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
