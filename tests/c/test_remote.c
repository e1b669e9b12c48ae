/* Reading from a web server, which this program runs on loopback. */
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support.h"

static struct {
  int listener;
  int port;
  int is_down;
  pthread_t thread;
} server;

/* The content of /N is the digit N. */
static void answer(int connection) {
  char request[2048] = "";
  for (size_t size = 0; strstr(request, "\r\n\r\n") == NULL;) {
    const ssize_t got = recv(connection, request + size, sizeof request - 1 - size, 0);
    if (got <= 0) return;
    size += got;
  }
  int status = strstr(request, "Authorization: Bearer hunter2\r\n") != NULL ? 200 : 401;
  if (__atomic_load_n(&server.is_down, __ATOMIC_SEQ_CST)) status = 503;
  char reply[128];
  const int size = snprintf(reply, sizeof reply,
                            "HTTP/1.1 %d \r\nContent-Length: 1\r\nConnection: close\r\n\r\n%c",
                            status, request[strlen("GET /")]);
  send(connection, reply, size, MSG_NOSIGNAL);
}

static void* serve(void* unused) {
  for (int connection; (connection = accept(server.listener, NULL, NULL)) >= 0;) {
    answer(connection);
    close(connection);
  }
  return unused;
}

static int start_server(void** state) {
  (void)state;
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  server.listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(server.listener, (struct sockaddr*)&address, size) != 0) return -1;
  if (getsockname(server.listener, (struct sockaddr*)&address, &size) != 0) return -1;
  server.port = ntohs(address.sin_port);
  return listen(server.listener, 256) | pthread_create(&server.thread, NULL, serve, NULL);
}

static int stop_server(void** state) {
  (void)state;
  shutdown(server.listener, SHUT_RDWR);
  return pthread_join(server.thread, NULL) | close(server.listener);
}

/* It skips the test without the arrow module. */
static fdl_pipeline* reading(const char* args) {
  fdl_graph* graph = new_graph();
  const fdl_value data =
      add(graph, "readers.file", 0, "file_root=http://127.0.0.1:%d files=0.a,1.a,2.a,3.a %s",
          server.port, args);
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
  __atomic_store_n(&server.is_down, 1, __ATOMIC_SEQ_CST);
  fdl_pipeline* pipeline = reading("token_variable=TOKEN retry_seconds=0.05");
  fdl_outputs* outputs = NULL;
  GIVES(FDL_ERROR_IO, "the server answers 503",
        fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
  __atomic_store_n(&server.is_down, 0, __ATOMIC_SEQ_CST);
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
  setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
  setenv("no_proxy", "127.0.0.1", 1);
  setenv("TOKEN", "hunter2", 1);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_outage_uses_up_no_sample),
      cmocka_unit_test(a_refusal_says_that_no_token_was_sent),
  };
  return cmocka_run_group_tests(tests, start_server, stop_server);
}
