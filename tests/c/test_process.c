/* Exit and fork. Each scenario runs in a process of its own, which must end with 0. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "photos.h"

static void expect_clean_exit(pid_t child) {
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

/* Returns from main with lanes at work and an output held. */
static int exit_while_prefetching(const char* folder, const char* device) {
  run(photo_pipeline(folder, "cpu", "batch_size=16"));
  fdl_pipeline* pipeline = photo_pipeline(folder, device, "batch_size=16");
  for (int i = 0; i < 3; ++i) fdl_outputs_release(run(pipeline));
  run(pipeline);
  return 0;
}

static fdl_pipeline* left_open;

static void use_texts(void) {
  const char* json = NULL;
  fdl_graph* graph = NULL;
  OK(fdl_pipeline_checkpoint(left_open, &json));
  assert_non_null(strstr(json, "\"step\": 1"));
  GIVES(INVALID, "unknown operator",
        fdl_graph_from_json("{\"format\": \"feedline.graph\", \"version\": 1, "
                            "\"nodes\": [{\"op\": \"nothing\"}]}",
                            &graph));
}

/* The handler is the first to be registered, so all that the library cleans up goes before it. */
static int checkpoint_at_exit(const char* folder, const char* device) {
  assert_int_equal(atexit(use_texts), 0);
  left_open = photo_pipeline(folder, device, "batch_size=16");
  fdl_outputs_release(run(left_open));
  use_texts();
  return 0;
}

static int use_after_fork(const char* folder, const char* device) {
  fdl_pipeline* inherited = photo_pipeline(folder, "cpu", "batch_size=4");
  fdl_batch* batch = run_one(inherited);
  free(fetch(batch));
  assert_null(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD));

  const pid_t child = fork();
  if (child == 0) {
    fdl_outputs* outputs = NULL;
    GIVES(FDL_ERROR_INVALID_HANDLE, "inherited through fork",
          fdl_pipeline_run(inherited, -1, &outputs));
    fdl_pipeline_release(inherited);
    fdl_batch_release(batch);
    free(fetch(run_one(photo_pipeline(folder, device, "batch_size=4"))));
    return 0;
  }
  expect_clean_exit(child);
  fdl_outputs_release(run(inherited));
  return 0;
}

static void wrap_a_word(void) {
  static const int32_t WORD = 1;
  fdl_batch_release(wrap(dense_desc(&WORD, FDL_INT32, 1, 0, NULL), NULL));
}

static void* keep_wrapping(void* unused) {
  (void)unused;
  for (;;) wrap_a_word();
  return NULL;
}

static int fork_beside_a_busy_thread(void) {
  pthread_t thread;
  wrap_a_word();
  assert_int_equal(pthread_create(&thread, NULL, keep_wrapping, NULL), 0);
  for (int i = 0; i < 100; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      wrap_a_word();
      _exit(0);
    }
    expect_clean_exit(child);
  }
  _exit(0);
}

static const char* program;

static void run_scenario(const char* name, const char* folder, const char* device) {
#ifdef SANITIZED
  /* Sanitizers cannot follow a fork beside other threads. */
  if (strcmp(name, "fork") == 0 || strcmp(name, "busy") == 0) skip();
#endif
  const pid_t child = fork();
  if (child == 0) {
    execl(program, program, name, folder, device, NULL);
    _exit(127);
  }
  expect_clean_exit(child);
}

static void exit_stops_live_pipelines(void** state) {
  const char* device = device_of(state);
  const char* folder = make_photos(32);
  for (int i = 0; i < 8; ++i) run_scenario("exit", folder, device);
}

static void exit_handlers_may_call_the_library(void** state) {
  const char* device = device_of(state);
  run_scenario("handler", make_photos(32), device);
}

static void cpu_pipelines_leave_cuda_to_a_forked_child(void** state) {
  const char* device = device_of(state);
  run_scenario("fork", make_photos(8), device);
}

static void a_child_inherits_no_lock(void** state) {
  (void)state;
  run_scenario("busy", "", "");
}

int main(int argc, char** argv) {
  program = argv[0];
  if (argc == 4) {
    alarm(60);
    if (strcmp(argv[1], "busy") == 0) return fork_beside_a_busy_thread();
    if (strcmp(argv[1], "handler") == 0) return checkpoint_at_exit(argv[2], argv[3]);
    return (strcmp(argv[1], "exit") == 0 ? exit_while_prefetching : use_after_fork)(argv[2],
                                                                                    argv[3]);
  }
  const struct CMUnitTest tests[] = {
      ON_BOTH_DEVICES(exit_stops_live_pipelines),
      ON_BOTH_DEVICES(exit_handlers_may_call_the_library),
      ON_BOTH_DEVICES(cpu_pipelines_leave_cuda_to_a_forked_child),
      cmocka_unit_test(a_child_inherits_no_lock),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
