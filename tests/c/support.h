/* What the C tests share: checked calls, short ways to build pipelines, and scratch files. */
#pragma once

// clang-format off
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
// clang-format on

#include "feedline.h"

#define COUNT(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))

enum { INVALID = FDL_ERROR_INVALID_ARGUMENT };

/* The call must succeed; or give this status, with a message that contains `text`. */
#define OK(call) expect_status((call), FDL_OK, "", __FILE__, __LINE__)
#define GIVES(status, text, call) expect_status((call), status, text, __FILE__, __LINE__)
void expect_status(fdl_status found, fdl_status expected, const char* text, const char* file,
                   int line);

/* Skips the test without a GPU, or fails it if FEEDLINE_REQUIRE_GPU is set. */
void need_gpu(void);

/* Whether the test runs under a tool whose command line has this word. */
bool under_wrapper(const char* word);

/* Two entries for a list of tests. In the test, `device_of` gives "cpu", or "gpu" by need_gpu. */
#define ON_DEVICE(test, device) \
  {.name = #test "_on_" device, .test_func = (test), .initial_state = (device)}
#define ON_BOTH_DEVICES(test) ON_DEVICE(test, "cpu"), ON_DEVICE(test, "gpu")
const char* device_of(void** state);

/* A path in the folder FEEDLINE_TEST_DATA. Skips the test if that is not set. */
const char* test_data(const char* name);

/* A path in a folder that is removed at exit. Its parent folders exist. Like test_data's result,
 * it stays valid for the next 15 calls. */
const char* scratch(const char* format, ...);
void write_file(const char* path, const void* data, size_t size);
void write_text(const char* path, const char* text);

/* Arguments are written as in "size=224,224 mean=0.5 device=gpu", with printf's formats. */
fdl_args* args_of(const char* format, ...);

fdl_graph* new_graph(void);

/* Adds a node with one input, or none for 0. Returns its first output; `try_add` gives two. */
fdl_value add(fdl_graph* graph, const char* op, fdl_value input, const char* format, ...);
fdl_status try_add(fdl_graph* graph, const char* op, fdl_value input, fdl_value outputs[2],
                   const char* format, ...);

/* Sets the outputs, creates the pipeline and releases the graph. */
fdl_pipeline* build(fdl_graph* graph, const fdl_value* outputs, int64_t count, const char* format,
                    ...);
fdl_status try_create(const fdl_graph* graph, fdl_pipeline** pipeline, const char* format, ...);

fdl_outputs* run(fdl_pipeline* pipeline);
fdl_batch* output(const fdl_outputs* outputs, int64_t index);

/* The first output of the next iteration. */
fdl_batch* run_one(fdl_pipeline* pipeline);

fdl_batch_props batch_props(const fdl_batch* batch);
fdl_sample_props sample_props(const fdl_batch* batch, int64_t index);
fdl_outputs_props outputs_props(const fdl_outputs* outputs);
fdl_pipeline_props pipeline_props(const fdl_pipeline* pipeline);

/* How many of the pipeline's warnings contain the text. */
int count_warnings(const fdl_pipeline* pipeline, const char* text);

/* The samples back to back in host memory, from either device. Free it. */
void* fetch(const fdl_batch* batch);

/* Describes `count` samples of one shape, back to back. */
fdl_batch_desc dense_desc(const void* data, fdl_dtype dtype, int64_t count, int32_t ndim,
                          const int64_t* shape);

/* An fdl_release_fn that adds one to an int. */
void count_release(void* releases);

/* Wraps it with no stream. `releases`, unless NULL, counts the release callbacks. */
fdl_batch* wrap(fdl_batch_desc desc, int* releases);

/* Wraps, feeds and releases. */
fdl_status feed(fdl_pipeline* pipeline, const char* name, fdl_batch_desc desc, fdl_stream stream,
                uint32_t flags);

/* The sum of the numbers that have this key anywhere in the statistics. */
double statistic(const fdl_pipeline* pipeline, const char* key);

/* Fails the test if it has not reached that value within a minute. */
void wait_for_statistic(const fdl_pipeline* pipeline, const char* key, double value);

/* fdl_batch_release as the body of a thread. */
void* release_batch(void* batch);

/* In a folder, such as the process's threads in /proc/self/task. */
int count_entries(const char* folder);

void sleep_ms(int milliseconds);
