/* Handing tables over: from lists, and through Arrow's C stream interface. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "arrow_stream.h"
#include "support.h"

static fdl_pipeline* reader_of(fdl_args* args) {
  fdl_graph* graph = new_graph();
  fdl_value outputs[2];
  int64_t count = 0;
  OK(fdl_graph_add(graph, "readers.table", args, NULL, NULL, 0, outputs, 2, &count));
  fdl_args_release(args); /* The graph now holds the table. */
  return build(graph, outputs, count, "batch_size=8");
}

static void expect_output(const fdl_outputs* outputs, int64_t index, fdl_dtype dtype,
                          const void* expected, size_t size) {
  fdl_batch* batch = output(outputs, index);
  const fdl_batch_props props = batch_props(batch);
  assert_int_equal(props.dtype, dtype);
  assert_int_equal(props.num_bytes, size);
  assert_memory_equal(props.data, expected, size);
  fdl_batch_release(batch);
}

static void lists_and_batches_are_columns(void** state) {
  (void)state;
  const int16_t pairs[] = {1, 2, 3, 4, 5, 6};
  fdl_batch* batch = wrap(dense_desc(pairs, FDL_INT16, 1, 2, (int64_t[]){3, 2}), NULL);
  fdl_args* columns = args_of("name=a,bb,c");
  OK(fdl_args_set_batch(columns, "pair", batch));
  fdl_args* options = args_of("rows=2,1,1");
  fdl_args* args = args_of("columns=name,pair");
  OK(fdl_args_set_table(args, "table", NULL, columns, options, NULL));
  fdl_batch_release(batch);
  fdl_args_release(columns);
  fdl_args_release(options);

  fdl_pipeline* pipeline = reader_of(args);
  fdl_outputs* outputs = run(pipeline);
  expect_output(outputs, 0, FDL_UINT8, "cbbbb", 5);
  expect_output(outputs, 1, FDL_INT16, (int16_t[]){5, 6, 3, 4, 3, 4}, 12);
  fdl_outputs_release(outputs);
  fdl_pipeline_release(pipeline);
}

static void a_streams_arrays_are_kept_until_nothing_holds_the_table(void** state) {
  (void)state;
  NumberStream numbers = {.batches = 2};
  fdl_args* args = args_of("columns=n");
  OK(fdl_args_set_table(args, "table", open_number_stream(&numbers), NULL, NULL, NULL));
  fdl_pipeline* pipeline = reader_of(args);
  fdl_outputs* outputs = run(pipeline);
  assert_int_equal(numbers.releases, 0);
  fdl_pipeline_release(pipeline);
  assert_int_equal(numbers.releases, 2);
  expect_output(outputs, 0, FDL_INT32, (int32_t[]){10, 11, 12, 13}, 16);
  fdl_outputs_release(outputs);
}

static void a_key_stands_for_its_table_while_that_is_held(void** state) {
  (void)state;
  fdl_args *owner = args_of(""), *columns = args_of("n=4,5");
  const char* key = NULL;
  OK(fdl_args_set_table(owner, "table", NULL, columns, NULL, &key));
  fdl_args* args = args_of("columns=n table=%s", key);
  fdl_op* op = NULL;
  OK(fdl_op_create("readers.table", args, NULL, 0, &op));
  fdl_op_release(op);
  fdl_args_release(owner);
  GIVES(INVALID, "no table that this process holds",
        fdl_op_create("readers.table", args, NULL, 0, &op));
  fdl_args_release(args);
  fdl_args_release(columns);
}

static void what_cannot_be_handed_over_is_refused(void** state) {
  (void)state;
  fdl_args *args = args_of(""), *columns = args_of("n=4,5"), *options = args_of("rows=2");
  GIVES(INVALID, "give one of", fdl_args_set_table(args, "table", NULL, NULL, NULL, NULL));
  GIVES(INVALID, "'rows' is 2, expected at most 1",
        fdl_args_set_table(args, "table", NULL, columns, options, NULL));
  NumberStream numbers = {.batches = 1, .error = EIO};
  GIVES(FDL_ERROR_USER_CODE, "the stream failed: no more",
        fdl_args_set_table(args, "table", open_number_stream(&numbers), NULL, NULL, NULL));
  assert_int_equal(numbers.releases, 1);
  fdl_args_release(args);
  fdl_args_release(columns);
  fdl_args_release(options);
}

static void a_file_is_read_by_the_arrow_module(void** state) {
  (void)state;
  const char* path = scratch("table.csv");
  write_text(path, "Name;Label\r\ndog;7\r\ncat;-9\r\n");
  fdl_args* args = args_of("paths=%s columns=name,label categories=name", path);
  fdl_op* op = NULL;
  const bool has_module = fdl_op_create("readers.table", args, NULL, 0, &op) != FDL_ERROR_NOT_FOUND;
  fdl_op_release(op);
  if (!has_module) {
    assert_non_null(strstr(fdl_last_error(), "the package feedline-arrow"));
    fdl_args_release(args);
    skip();
  }
  fdl_pipeline* pipeline = reader_of(args);
  assert_string_equal(pipeline_props(pipeline).class_names[1], "dog");
  fdl_outputs* outputs = run(pipeline);
  expect_output(outputs, 0, FDL_INT32, (int32_t[]){1, 0}, 8);
  expect_output(outputs, 1, FDL_INT64, (int64_t[]){7, -9}, 16);
  fdl_outputs_release(outputs);
  fdl_pipeline_release(pipeline);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(lists_and_batches_are_columns),
      cmocka_unit_test(a_streams_arrays_are_kept_until_nothing_holds_the_table),
      cmocka_unit_test(a_key_stands_for_its_table_while_that_is_held),
      cmocka_unit_test(what_cannot_be_handed_over_is_refused),
      cmocka_unit_test(a_file_is_read_by_the_arrow_module),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
