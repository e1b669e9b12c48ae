#include "failing_heap.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(*-reserved-identifier, *-inconsistent-declaration-parameter-name): glibc's names.
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* block);

int64_t countdown;
int stays_out;
int is_out;
uintptr_t only_from;
int has_connections;

static int64_t live_blocks;

static int fails(const void* caller) {
  if (only_from != 0 && (uintptr_t)caller - only_from > 256) return 0;
  const int due = __atomic_sub_fetch(&countdown, 1, __ATOMIC_SEQ_CST) == 0;
  if (due) __atomic_store_n(&is_out, stays_out, __ATOMIC_SEQ_CST);
  if (!due && !__atomic_load_n(&is_out, __ATOMIC_SEQ_CST)) return 0;
  errno = ENOMEM;
  return 1;
}

static void* counted(void* block) {
  if (block != NULL) __atomic_add_fetch(&live_blocks, 1, __ATOMIC_SEQ_CST);
  return block;
}

void* malloc(size_t size) {
  return fails(__builtin_return_address(0)) ? NULL : counted(__libc_malloc(size));
}
void* calloc(size_t count, size_t size) {
  return fails(__builtin_return_address(0)) ? NULL : counted(__libc_calloc(count, size));
}
void* aligned_alloc(size_t alignment, size_t size) {
  return fails(__builtin_return_address(0)) ? NULL : counted(__libc_memalign(alignment, size));
}
void* memalign(size_t alignment, size_t size) { return aligned_alloc(alignment, size); }

int posix_memalign(void** block, size_t alignment, size_t size) {
  *block = aligned_alloc(alignment, size);
  return *block != NULL ? 0 : ENOMEM;
}

void* realloc(void* block, size_t size) {
  if (block == NULL) return malloc(size);
  return fails(__builtin_return_address(0)) ? NULL : __libc_realloc(block, size);
}

void free(void* block) {
  if (block != NULL) __atomic_sub_fetch(&live_blocks, 1, __ATOMIC_SEQ_CST);
  __libc_free(block);
}
// NOLINTEND(*-reserved-identifier, *-inconsistent-declaration-parameter-name)

static int failures;

int ran_out(fdl_status status, int line) {
  if (status == FDL_OK) return 0;
  __atomic_store_n(&is_out, 0, __ATOMIC_SEQ_CST);
  expect_status(status, FDL_ERROR_OUT_OF_MEMORY, "memory", __FILE__, line);
  assert_int_equal(++failures, 1);
  return 1;
}

static void fail_in_turn(void (*scenario)(void)) {
  int64_t count = 0;
  int reported = 0;
  do {
    failures = 0;
    __atomic_store_n(&countdown, ++count, __ATOMIC_SEQ_CST);
    scenario();
    __atomic_store_n(&is_out, 0, __ATOMIC_SEQ_CST);
    reported += failures;
  } while (__atomic_exchange_n(&countdown, 0, __ATOMIC_SEQ_CST) <= 0);
  print_message("%d allocations, of which %d failed a call\n", (int)count, reported);
  assert_true(reported > count / 4);
}

uintptr_t operator_new(void) {
  return (uintptr_t)dlsym(dlopen("libstdc++.so.6", RTLD_LAZY), "_Znwm");
}

static double bytes_of_cuda(const fdl_pipeline* pipeline) {
  return statistic(pipeline, "device_in_use") + statistic(pipeline, "pinned_in_use");
}

/* A request for GPU memory is followed by one for its owner, so each of those is seen to fail too.
 * An idle pipeline keeps the pools, and tells what is left in them. */
static void fail_in_turn_on_the_gpu(void (*scenario)(void)) {
  fdl_graph* graph = new_graph();
  const fdl_value input = add(graph, "external_source", 0, "name=x device=gpu");
  fdl_pipeline* idle = build(graph, &input, 1, "batch_size=1");
  scenario();
  only_from = operator_new();
  fail_in_turn(scenario);
  only_from = 0;
  for (int i = 0; i < 500 && bytes_of_cuda(idle) > 0; ++i) sleep_ms(10);
  assert_int_equal(bytes_of_cuda(idle), 0);
  fdl_pipeline_release(idle);
}

static int64_t blocks_in_use(void) { return __atomic_load_n(&live_blocks, __ATOMIC_SEQ_CST); }

void fail_each_allocation(void (*scenario)(void), const char* device) {
  if (strcmp(device, "gpu") == 0) {
    fail_in_turn_on_the_gpu(scenario);
    return;
  }
  for (int i = 0; i < 4; ++i) scenario(); /* What lasts for the process is made now. */
  /* A release does not wait for a reading thread, which may hold blocks for a while longer. */
  int64_t before = INT64_MAX;
  for (int i = 0; i < 8; ++i) {
    scenario();
    const int64_t now = blocks_in_use();
    if (now < before) before = now;
  }
  fail_in_turn(scenario);
  if (has_connections) return;
  /* glibc keeps a block with each thread stack that it caches. */
  for (int i = 0; i < 3000 && blocks_in_use() > before + 4; ++i) sleep_ms(10);
  assert_int_in_range(blocks_in_use() - before, -4, 4);
}
