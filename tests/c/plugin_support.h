/* Graphs over the operators of the sample plug-in and of tests/c/plugins, and checking results. */
#pragma once

#include "support.h"

/* A group's setup function, which loads both plug-ins. */
int load_plugins(void** state);

/* Compares the batch's bytes, and releases it. */
void expect_bytes(fdl_batch* batch, const void* expected, size_t size);
#define EXPECT_INTS(batch, ...) \
  expect_bytes(batch, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}))

/* Adds a node whose last input gives the argument `per_sample`. */
fdl_value add_with(fdl_graph* graph, const char* op, const fdl_value* inputs, int count,
                   const char* per_sample, fdl_args* args);

/* The eight indices of test.range, through one more operator. */
fdl_graph* range_through(const char* op, const char* device, const char* args);

/* A pipeline with batches of four. It releases the graph. */
fdl_pipeline* pipeline_of(fdl_graph* graph, const char* options);
