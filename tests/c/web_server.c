#include "web_server.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static struct {
  int listener;
  int port;
  int is_down;
  pthread_t thread;
} server;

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

int start_web_server(void** state) {
  (void)state;
  setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
  setenv("no_proxy", "127.0.0.1", 1);
  setenv("TOKEN", "hunter2", 1);
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  server.listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(server.listener, (struct sockaddr*)&address, size) != 0) return -1;
  if (getsockname(server.listener, (struct sockaddr*)&address, &size) != 0) return -1;
  server.port = ntohs(address.sin_port);
  return listen(server.listener, 256) | pthread_create(&server.thread, NULL, serve, NULL);
}

int stop_web_server(void** state) {
  (void)state;
  shutdown(server.listener, SHUT_RDWR);
  return pthread_join(server.thread, NULL) | close(server.listener);
}

int web_server_port(void) { return server.port; }

void set_web_server_down(int is_down) {
  __atomic_store_n(&server.is_down, is_down, __ATOMIC_SEQ_CST);
}
