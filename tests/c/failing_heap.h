/* Replaces malloc with one that fails on demand, and runs a scenario once for each allocation. */
#pragma once

#include "support.h"

/* Each allocation counts it down. The one that takes it from 1 to 0 fails. */
extern int64_t countdown;

/* While `is_out` is set, every allocation fails. With `stays_out`, the countdown's failure sets it,
 * until a call has reported that. */
extern int is_out;
extern int stays_out;

/* If it is set to operator_new(), only calls from C++'s operator new fail. That leaves out those of
 * CUDA's driver, and of the modules' C libraries. */
extern uintptr_t only_from;
uintptr_t operator_new(void);

/* Turns off the check for leaks. The process keeps connections for later pipelines, as many as
 * timing has made it open. */
extern int has_connections;

/* Whether a call has run out of memory. Any other error, or a second one in a scenario, fails. */
int ran_out(fdl_status status, int line);

/* The call may run out of memory once in a scenario, and must then succeed when it is made again.
 */
#define RETRY(call)                        \
  do {                                     \
    if (!ran_out((call), __LINE__)) break; \
    OK(call);                              \
  } while (0)

/* Runs the scenario with its first allocation failing, then with its second, and so on. */
void fail_each_allocation(void (*scenario)(void), const char* device);
