/* Reading from a web server, which this program runs on loopback. */
#include <stdlib.h>

#include "support.h"
#include "web_server.h"

/* It skips the test without the arrow module. */
static fdl_pipeline* reading(const char* args) {
  fdl_graph* graph = new_graph();
  const fdl_value data =
      add(graph, "readers.file", 0, "file_root=http://127.0.0.1:%d files=0.a,1.a,2.a,3.a %s",
          web_server_port(), args);
  OK(fdl_graph_set_outputs(graph, &data, NULL, 1));
  fdl_pipeline* pipeline = NULL;
  const fdl_status status =
      try_create(graph, &pipeline, "batch_size=2 num_threads=1 on_error=skip");
  fdl_graph_release(graph);
  if (status == FDL_ERROR_NOT_FOUND) skip();
  OK(status);
  return pipeline;
}

static void expect_step(fdl_pipeline* pipeline, const char* expected) {
  fdl_batch* batch = run_one(pipeline);
  char* found = fetch(batch);
  assert_memory_equal(found, expected, 2);
  free(found);
  fdl_batch_release(batch);
}

static void an_outage_uses_up_no_sample(void** state) {
  (void)state;
  set_web_server_down(1);
  fdl_pipeline* pipeline = reading("token_variable=TOKEN retry_seconds=0.05");
  fdl_outputs* outputs = NULL;
  GIVES(FDL_ERROR_IO, "the server answers 503",
        fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
  set_web_server_down(0);
  for (int epoch = 0; epoch < 20; ++epoch) {
    expect_step(pipeline, "01");
    expect_step(pipeline, "23");
  }
  assert_true(statistic(pipeline, "retries") > 0);
  fdl_pipeline_release(pipeline);
}

static void a_refusal_says_that_no_token_was_sent(void** state) {
  (void)state;
  fdl_pipeline* pipeline = reading("");
  fdl_outputs* outputs = NULL;
  GIVES(FDL_ERROR_IO, "no credentials were sent",
        fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
  fdl_pipeline_release(pipeline);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_outage_uses_up_no_sample),
      cmocka_unit_test(a_refusal_says_that_no_token_was_sent),
  };
  return cmocka_run_group_tests(tests, start_web_server, stop_web_server);
}
