/* A web server on loopback. The content of /N... is the digit N, for the token "hunter2". */
#pragma once

/* The setup and teardown of a test or a group. The first also puts the token in $TOKEN. */
int start_web_server(void** state);
int stop_web_server(void** state);

int web_server_port(void);

/* While it is down, it answers 503. */
void set_web_server_down(int is_down);
