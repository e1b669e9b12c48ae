/* Structs grow: callers with an older header, and with a newer one, get what they know of. */
#include <stddef.h>
#include <string.h>

#include "calls.h"

enum { MARK = 0x5a };

static const int32_t WORDS[] = {10, 11, 12, 13, 14, 15};
static const int64_t SHAPE[] = {3};

/* What follows an old caller's struct on its stack must be neither read nor written. */
static void members_past_an_older_callers_size_count_as_zero(void** state) {
  (void)state;
  const int64_t shape[] = {2, 3};
  fdl_batch_desc desc = dense_desc(WORDS, FDL_INT32, 1, 2, shape);
  desc.strides = (const int64_t[]){4, 4};
  desc.may_overlap = 1;
  fdl_batch_release(wrap(desc, NULL));
  desc.struct_size = offsetof(fdl_batch_desc, may_overlap);
  fdl_batch* batch = NULL;
  GIVES(INVALID, "may_overlap", fdl_batch_wrap(&desc, FDL_STREAM_NONE, NULL, NULL, &batch));

  fdl_op_context context = FDL_OP_CONTEXT_INIT;
  context.batch_size = 2;
  context.struct_size = offsetof(fdl_op_context, max_pixels);
  memset(&context.max_pixels, 0xff, sizeof context - context.struct_size);
  batch = call("random.coin_flip", NULL, &context, "");
  assert_int_equal(batch_props(batch).num_samples, 2);
  fdl_batch_release(batch);
}

static void nothing_is_written_past_an_older_callers_size(void** state) {
  (void)state;
  fdl_graph* graph = new_graph();
  const fdl_value coin = add(graph, "random.coin_flip", 0, "");
  fdl_pipeline* pipeline = build(graph, &coin, 1, "batch_size=7");
  fdl_pipeline_props props;
  memset(&props, MARK, sizeof props);
  props.struct_size = offsetof(fdl_pipeline_props, num_warnings);
  OK(fdl_pipeline_info(pipeline, &props));
  assert_int_equal(props.struct_size, offsetof(fdl_pipeline_props, num_warnings));
  assert_int_equal(props.batch_size, 7);
  assert_int_equal(props.num_classes, 0);
  for (size_t i = props.struct_size; i < sizeof props; ++i) {
    assert_int_equal(((const uint8_t*)&props)[i], MARK);
  }
  --props.struct_size;
  GIVES(INVALID, "expected at least 136", fdl_pipeline_info(pipeline, &props));
  fdl_pipeline_release(pipeline);
}

static void a_newer_callers_member_is_refused_only_if_it_is_set(void** state) {
  (void)state;
  struct {
    fdl_batch_desc known;
    int64_t later;
  } desc = {dense_desc(WORDS, FDL_INT32, 2, 1, SHAPE), 1};
  desc.known.struct_size = sizeof desc;
  fdl_batch* batch = NULL;
  GIVES(INVALID, "needs a newer library",
        fdl_batch_wrap(&desc.known, FDL_STREAM_NONE, NULL, NULL, &batch));
  desc.later = 0;
  OK(fdl_batch_wrap(&desc.known, FDL_STREAM_NONE, NULL, NULL, &batch));

  struct {
    fdl_batch_props known;
    int64_t later;
  } props = {{.struct_size = sizeof props}, MARK};
  OK(fdl_batch_info(batch, &props.known));
  assert_int_equal(props.known.num_bytes, sizeof WORDS);
  assert_int_equal(props.later, MARK);
  fdl_batch_release(batch);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(members_past_an_older_callers_size_count_as_zero),
      cmocka_unit_test(nothing_is_written_past_an_older_callers_size),
      cmocka_unit_test(a_newer_callers_member_is_refused_only_if_it_is_set),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
