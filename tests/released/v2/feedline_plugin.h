/* Feedline plug-ins: your own operators and readers, in a shared library.
 *
 * This header is C99 and is the reference manual of the plug-in ABI. A plug-in links nothing: all
 * that it calls here goes through a table of services. A program loads it with fdl_load_plugin.
 * This is a whole one, built with `cc -shared -fPIC invert.c -o libinvert.so`:
 *
 *   #include <feedline_plugin.h>
 *
 *   static void invert(fdl_env* env) {
 *     const fdl_batch_view* in = fdl_env_input(env, 0, FDL_UINT8, FDL_ANY);
 *     const fdl_batch_view* out = fdl_env_output_like(env, 0, FDL_UINT8, in);
 *     for (int64_t i = 0; i < env->num_samples; ++i) {
 *       const uint8_t* from = in->samples[i].data;
 *       uint8_t* to = out->samples[i].data;
 *       for (int64_t k = 0; k < in->samples[i].num_elements; ++k) to[k] = 255 - from[k];
 *     }
 *   }
 *
 *   FDL_PLUGIN_INIT(env) {
 *     const fdl_operator_def def = {
 *         .struct_size = sizeof def,
 *         .schema = FDL_JSON({"name": "acme.invert", "inputs": [{"name": "images"}],
 *                             "outputs": [{"name": "images"}]}),
 *         .cpu = invert};
 *     fdl_env_add_operator(env, &def);
 *   }
 *
 * Rules that hold for all of your code:
 *
 * - An operator is a pure function of its inputs, its arguments and its random draws. It runs on
 *   several batches at once, in any order, and may run twice on one.
 * - Each function of yours gets an `env`. That, and all that you get through it, is valid until the
 *   function returns. Use it on that thread or in the tasks of fdl_env_for_each, and nowhere else.
 * - A service that fails, or that is used wrongly, fails your function as fdl_env_fail does. From
 *   then on no sample is *live*, every view is empty, and loops and launches do nothing. So there
 *   is no status to check: carry on, or ask fdl_env_ok and return.
 * - A sample that has been skipped keeps its place in the batch, but is not live either. In every
 *   view it has no elements and no data.
 * - Let no C++ exception out, and do not leave by longjmp.
 * - Structs begin with their size and only ever grow, as in feedline.h. Strings that you pass are
 *   UTF-8, and are copied.
 */
#ifndef FEEDLINE_PLUGIN_H
#define FEEDLINE_PLUGIN_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "feedline.h"

#if defined(__CUDACC__)
#define FDL_ON_CPU_AND_GPU __host__ __device__
#else
#define FDL_ON_CPU_AND_GPU
#endif

#if defined(__GNUC__)
#define FDL_PRINTF(place) __attribute__((format(printf, place, (place) + 1)))
#else
#define FDL_PRINTF(place)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Rises with each release that adds to this header. A plug-in loads into any library whose number
 * is at least the one that it was compiled with, and is refused by any other. */
#define FDL_PLUGIN_ABI_VERSION 1

/* ---- What your code is given ---------------------------------------------------------------- */

typedef struct fdl_services fdl_services;

/* Read it, and do not change it. */
typedef struct fdl_env {
  int64_t struct_size;
  const fdl_services* services;
  void* user_data; /* That of the definition. */

  /* The rest is for the functions that work on a batch. `check` has `num_inputs` too. */
  int64_t num_samples; /* Live or not. It may be 0. */
  int64_t num_inputs;
  int64_t num_outputs;
  fdl_device device;      /* FDL_DEVICE_GPU in GPU code and `load_kernels`, else FDL_DEVICE_CPU. */
  int32_t device_id;      /* Of the GPU whose primary context is current, else -1. */
  fdl_stream stream;      /* Where GPU code queues all its work, else FDL_STREAM_NONE. */
  void* state;            /* What `create_state` made. */
  const void* data_set;   /* For a reader: the `data` of its fdl_data_set. */
  const int64_t* indices; /* For a reader: where each sample is in the data set. */
} fdl_env;

/* This one never grows, so that an array of them can be handed to a kernel. */
typedef struct fdl_sample_view {
  void* data; /* Row-major and dense, and aligned to the element's size only. */
  int64_t num_elements;
  int64_t shape[FDL_MAX_NDIM];
} fdl_sample_view;

/* An input or an output. The view is in host memory, and the samples' data on `device`. */
typedef struct fdl_batch_view {
  int64_t struct_size;
  fdl_dtype dtype;
  int32_t element_size; /* In bytes. */
  int32_t ndim;
  fdl_device device;
  const char* layout;             /* Empty if there is none. */
  const fdl_sample_view* samples; /* The env's `num_samples` of them. */
  int64_t max_elements;           /* No sample has more. */
  int64_t num_elements;           /* Of all live samples. */
  void* data;                     /* Their start if they lie back to back, else NULL. */
} fdl_batch_view;

/* One sample's random draws. It is a plain value, which may be handed to a kernel. */
typedef struct fdl_random {
  uint64_t key;
  uint64_t position;
} fdl_random;

/* ---- What you define ------------------------------------------------------------------------ */

/* A *schema* is one JSON object, like an entry under "operators" in fdl_schemas. Names are letters,
 * digits and underscores, start with a letter, and have at most 128 bytes. Only what is marked (!)
 * must be there.
 *
 *   name (!)          It may have dots. Start it with a group of your own, as in "acme.invert".
 *   doc               What it does. Inputs, outputs and arguments have a "doc" too.
 *   random            true if it draws. It then has the arguments `seed` and `repeat_draws`.
 *   inputs            At most 64 objects:
 *     name (!)
 *     layouts           An input with no layout takes the one of its rank, as from ["HWC", "HW"].
 *     optional          true if it may be left out. Such inputs come last.
 *     repeats           true on the last input if any number of further ones may follow.
 *     on_host           true if the GPU code wants it in host memory.
 *   outputs (!)       1 to 256 objects, each with a name (!).
 *   output_for_each   The name of a required argument. The one output is repeated for each value.
 *   args              At most 256 objects:
 *     name (!)          Not one that Feedline adds: `name`, `device`, `host_fallback`, `when`,
 *                       `seed`, `repeat_draws`, `batch_size`, and a reader's arguments for order
 *                       and shards.
 *     type (!)          "bool", "int", "float", "string" or "dtype".
 *     required          true if it must be given.
 *     default           Its value if it is not given. Without one it is absent then.
 *     per_sample        true if this number may also be another node's output.
 *     min_count         How many values it has. With neither it has one, with only `min_count`
 *     max_count         there is no upper limit, and with only `max_count` the lower one is 1.
 *     min, max          The range of a number, with both ends.
 *     non_finite        true if a float may be infinite or NaN.
 *     choices           The strings or dtypes that it may be.
 *     path              true if a string names a file or a folder. Checkpoints leave it out.
 *
 * Your code runs only with arguments that have been checked against all this.
 *
 * FDL_JSON makes a string of JSON that is written without escapes. */
#define FDL_JSON(...) #__VA_ARGS__

typedef void (*fdl_code_fn)(fdl_env* env);

/* It returns a cudaError_t, because Feedline cannot see the errors of your CUDA runtime. End it
 * with `return cudaGetLastError();` or `return fdl_launch<...>(...);`. */
typedef int32_t (*fdl_gpu_code_fn)(fdl_env* env);

/* State for each lane: what is costly to make and cannot be shared, such as a decoder or a cuBLAS
 * handle. `create_state` runs just before the first batch that needs a new one, with that batch's
 * env, and returns NULL only if it fails. A state belongs to one node and serves one batch at a
 * time. One made for GPU code stays with its stream, and is destroyed in its GPU's context once its
 * work has run; the stream may be gone by then. No result may depend on what earlier batches left
 * in it. */
typedef void* (*fdl_create_state_fn)(fdl_env* env);
typedef void (*fdl_destroy_fn)(void* data); /* Never called with NULL. */

/* It needs a schema, and `cpu`, `gpu` or both. */
typedef struct fdl_operator_def {
  int64_t struct_size;
  const char* schema;
  void* user_data;

  /* Each makes all the outputs of one batch. Without `gpu`, a node on the GPU runs `cpu` and its
   * data is copied both ways. Without `cpu`, a node on the CPU is refused.
   *
   * GPU code queues its work and returns. The inputs are ready on the stream, and all memory from
   * the env stays valid until that work has run. Your own CUDA runtime, static or shared, finds
   * the right context current: leave the device as it is, and never wait for all of it. */
  fdl_code_fn cpu;
  fdl_gpu_code_fn gpu;

  /* CUDA loads a kernel at its first launch, which waits for all work on the device, a trainer's
   * too. This runs whenever a pipeline that will call `gpu` is built, to load them before: see
   * fdl_load_kernels. */
  fdl_gpu_code_fn load_kernels;

  /* Rules between arguments, applied when a node is added. It refuses them with fdl_env_fail. Of an
   * argument that may vary per sample it can ask only fdl_env_has. */
  fdl_code_fn check;

  fdl_create_state_fn create_state;
  fdl_destroy_fn destroy_state;
} fdl_operator_def;

/* What a reader's `open` fills in. It starts as zeros. */
typedef struct fdl_data_set {
  int64_t struct_size;
  int64_t num_samples; /* 1 to 2^48. */
  void* data;          /* Yours. Lanes read it at the same time, so it must not change. */

  /* A checkpoint is refused by a data set whose size, sample names or fingerprint differ. Hash into
   * this whatever else tells yours apart, such as the labels, but not where it is stored. */
  uint64_t fingerprint;

  int64_t num_classes; /* For fdl_pipeline_info. The names are copied after `open` has returned. */
  const char* const* class_names;
} fdl_data_set;

/* A reader gives samples by index, and Feedline does the epochs, shuffling, shards and checkpoints.
 * It needs a schema, `open` and `read`. It has no inputs, no draws and no per-sample arguments. */
typedef struct fdl_reader_def {
  int64_t struct_size;
  const char* schema;
  void* user_data;

  /* Runs when a pipeline or an eager reader is created. */
  void (*open)(fdl_env* env, fdl_data_set* data_set);

  /* CPU code that makes the outputs from the samples at the env's `indices`. */
  fdl_code_fn read;

  /* Frees the data set's `data`. If that has been set, it runs even after `open` has failed. */
  fdl_destroy_fn close;

  /* Writes a sample's name for messages and origins, and returns its full length, as snprintf does.
   * Leave out the folder of the data set, which may move. Without it they are "item 0" and on. */
  int32_t (*name_sample)(const void* data, int64_t index, char* name, int32_t capacity);

  /* As for an operator. */
  fdl_code_fn check;
  fdl_create_state_fn create_state;
  fdl_destroy_fn destroy_state;
} fdl_reader_def;

/* ---- The table of services ------------------------------------------------------------------ */

typedef void (*fdl_task_fn)(fdl_env* env, int64_t sample, void* context);

/* The functions further down describe and call these. */
struct fdl_services {
  int64_t struct_size;
  int64_t abi_version; /* The library's FDL_PLUGIN_ABI_VERSION. */
  void (*add_operator)(fdl_env*, const fdl_operator_def*);
  void (*add_reader)(fdl_env*, const fdl_reader_def*);
  int32_t (*ok)(fdl_env*);
  void (*fail_step)(fdl_env*, fdl_status, const char*, va_list);
  void (*fail_sample)(fdl_env*, int64_t, int32_t, const char*, va_list);
  void (*check_cuda)(fdl_env*, int32_t);
  void (*warn)(fdl_env*, const char*, va_list);
  int32_t (*has)(fdl_env*, const char*);
  int64_t (*count)(fdl_env*, const char*, int64_t);
  double (*number)(fdl_env*, const char*, int64_t, int64_t);
  int64_t (*integer)(fdl_env*, const char*, int64_t, int64_t);
  const char* (*string)(fdl_env*, const char*, int64_t);
  const fdl_batch_view* (*input)(fdl_env*, int64_t, fdl_dtype, int32_t);
  const fdl_batch_view* (*output)(fdl_env*, int64_t, fdl_dtype, int32_t, const char*,
                                  const int64_t*, int64_t);
  const fdl_batch_view* (*output_like)(fdl_env*, int64_t, fdl_dtype, const fdl_batch_view*);
  void (*pass_on)(fdl_env*, int64_t, int64_t);
  int32_t (*is_live)(fdl_env*, int64_t);
  void (*for_each)(fdl_env*, fdl_task_fn, void*, int64_t);
  fdl_random (*random)(fdl_env*, int64_t);
  void* (*scratch)(fdl_env*, int64_t, fdl_device);
  const void* (*upload)(fdl_env*, const void*, int64_t);
};

/* ---- Starting ------------------------------------------------------------------------------- */

/* The one function that a plug-in exports. It returns its FDL_PLUGIN_ABI_VERSION, and does nothing
 * else if the library's is lower. Define it as `FDL_PLUGIN_INIT(env) { ... }`, which sees to that.
 *
 * It adds the operators and readers, and must not use CUDA. If anything in it fails, none is added
 * and the file is unloaded. Otherwise it never runs again, and the file stays loaded for good. */
FDL_API int32_t fdl_plugin_init(const fdl_services* services, fdl_env* env);

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name being declared. */
#define FDL_PLUGIN_INIT(env)                                                        \
  static void fdl_plugin_init_body(fdl_env* env);                                   \
  int32_t fdl_plugin_init(const fdl_services* services, fdl_env* env) {             \
    if (services->abi_version >= FDL_PLUGIN_ABI_VERSION) fdl_plugin_init_body(env); \
    return FDL_PLUGIN_ABI_VERSION;                                                  \
  }                                                                                 \
  static void fdl_plugin_init_body(fdl_env* env)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void fdl_env_add_operator(fdl_env* env, const fdl_operator_def* def) {
  env->services->add_operator(env, def);
}

static inline void fdl_env_add_reader(fdl_env* env, const fdl_reader_def* def) {
  env->services->add_reader(env, def);
}

/* ---- Failing and warning -------------------------------------------------------------------- */

/* Messages are formatted as by printf. Feedline adds the node's name, and the sample and its file
 * where one is at fault. */

/* 0 once your function has failed. */
static inline int32_t fdl_env_ok(fdl_env* env) { return env->services->ok(env); }

/* Fails the whole step, even under on_error=skip; or the loading, checking or opening. `status` is
 * one of the FDL_ERROR_ values, and FDL_ERROR_USER_CODE if no other fits. The first failure counts.
 */
FDL_PRINTF(3)
static inline void fdl_env_fail(fdl_env* env, fdl_status status, const char* format, ...) {
  va_list values;
  va_start(values, format);
  env->services->fail_step(env, status, format, values);
  va_end(values);
}

enum {
  FDL_SAMPLE_BAD = 1,  /* It is damaged or missing. on_error=skip skips it. */
  FDL_SAMPLE_UNFIT = 2 /* It is sound, but does not suit the operator. That takes skip_unfit too. */
};

/* Fails one sample, which is then no longer live. Go on with the others. If the pipeline does not
 * skip it, it fails the step. A task may fail only its own sample. */
FDL_PRINTF(4)
static inline void fdl_env_fail_sample(fdl_env* env, int64_t sample, int32_t fault,
                                       const char* format, ...) {
  va_list values;
  va_start(values, format);
  env->services->fail_sample(env, sample, fault, format, values);
  va_end(values);
}

/* Fails with CUDA's words unless `error`, a cudaError_t, is cudaSuccess. */
static inline void fdl_env_check_cuda(fdl_env* env, int32_t error) {
  env->services->check_cuda(env, error);
}

/* Tells the user of something that was passed over or assumed. A node warns once for each `format`,
 * whatever the values. */
FDL_PRINTF(2)
static inline void fdl_env_warn(fdl_env* env, const char* format, ...) {
  va_list values;
  va_start(values, format);
  env->services->warn(env, format, values);
  va_end(values);
}

/* ---- Arguments ------------------------------------------------------------------------------ */

/* An argument is read in the same way whether it is a constant or varies per sample. Where it
 * cannot vary, `sample` is ignored. A sample that is not live may give 0. Reading an argument that
 * is absent, or as another type than the schema's, is a failure that gives 0 or "". */

/* 1 if it was given or has a default. */
static inline int32_t fdl_env_has(fdl_env* env, const char* name) {
  return env->services->has(env, name);
}

/* How many values it has: 0 if it is absent. */
static inline int64_t fdl_env_count(fdl_env* env, const char* name, int64_t sample) {
  return env->services->count(env, name, sample);
}

/* Value number `index` of a float, an int or a bool. */
static inline double fdl_env_number_at(fdl_env* env, const char* name, int64_t sample,
                                       int64_t index) {
  return env->services->number(env, name, sample, index);
}

/* The same of an int, a bool, or a dtype as an fdl_dtype. Per sample it is exact up to 2^53. */
static inline int64_t fdl_env_integer_at(fdl_env* env, const char* name, int64_t sample,
                                         int64_t index) {
  return env->services->integer(env, name, sample, index);
}

/* The same of a string, or a dtype as its name. A choice is spelled as in the schema. */
static inline const char* fdl_env_string_at(fdl_env* env, const char* name, int64_t index) {
  return env->services->string(env, name, index);
}

/* Their first values. */
static inline double fdl_env_number(fdl_env* env, const char* name, int64_t sample) {
  return fdl_env_number_at(env, name, sample, 0);
}
static inline int64_t fdl_env_integer(fdl_env* env, const char* name, int64_t sample) {
  return fdl_env_integer_at(env, name, sample, 0);
}
static inline const char* fdl_env_string(fdl_env* env, const char* name) {
  return fdl_env_string_at(env, name, 0);
}

/* ---- Inputs and outputs --------------------------------------------------------------------- */

/* No view is ever NULL. Make each output exactly once, in any order, and not in a task. */

#define FDL_ANY (-1)

/* An input, which you must not write to. It fails unless the input has this dtype and rank, either
 * of which may be FDL_ANY. */
static inline const fdl_batch_view* fdl_env_input(fdl_env* env, int64_t index, fdl_dtype dtype,
                                                  int32_t ndim) {
  return env->services->input(env, index, dtype, ndim);
}

/* Allocates an output, uninitialized, on the env's device. `layout` may be NULL. `shapes` holds
 * `count` extents: `ndim` for each sample, or `ndim` in all if the samples have one shape. Those of
 * a sample that is not live are not read. */
static inline const fdl_batch_view* fdl_env_output(fdl_env* env, int64_t index, fdl_dtype dtype,
                                                   int32_t ndim, const char* layout,
                                                   const int64_t* shapes, int64_t count) {
  return env->services->output(env, index, dtype, ndim, layout, shapes, count);
}

/* The same with the shapes and the layout of another view. */
static inline const fdl_batch_view* fdl_env_output_like(fdl_env* env, int64_t index,
                                                        fdl_dtype dtype,
                                                        const fdl_batch_view* like) {
  return env->services->output_like(env, index, dtype, like);
}

/* Makes an input one of the outputs, without a copy, as for an operator that only sorts out
 * samples. */
static inline void fdl_env_pass_on(fdl_env* env, int64_t output, int64_t input) {
  env->services->pass_on(env, output, input);
}

/* ---- Samples -------------------------------------------------------------------------------- */

static inline int32_t fdl_env_is_live(fdl_env* env, int64_t sample) {
  return env->services->is_live(env, sample);
}

/* Calls `task` for each live sample on the pipeline's threads, largest first, and returns when all
 * are done. A task touches only its own sample, and makes no CUDA calls. It may read arguments and
 * inputs, draw, take scratch memory, warn and fail. If it fails a sample, the views show that once
 * the loop is over.
 *
 * A batch of less than 64 KiB, in its inputs and its outputs so far, is done on this thread. For
 * tasks that take far longer than their bytes suggest, say roughly how many `nanoseconds` each
 * takes; each counts as a byte. A reader's tasks have 8000 already. */
static inline void fdl_env_for_each_costly(fdl_env* env, fdl_task_fn task, void* context,
                                           int64_t nanoseconds) {
  env->services->for_each(env, task, context, nanoseconds);
}
static inline void fdl_env_for_each(fdl_env* env, fdl_task_fn task, void* context) {
  fdl_env_for_each_costly(env, task, context, 0);
}

/* ---- Random draws --------------------------------------------------------------------------- */

/* For a schema with "random". The draws depend on the seed, the node, the epoch and the sample's
 * place in it, and are numbered. Give each decision or element a number of its own, and the result
 * is the same on every thread and device. */
static inline fdl_random fdl_env_random(fdl_env* env, int64_t sample) {
  return env->services->random(env, sample);
}

/* Draw number `index`, as 64 bits. It is Philox4x32-10, like the draws of Feedline's operators. */
FDL_ON_CPU_AND_GPU static inline uint64_t fdl_random_bits(fdl_random random, uint64_t index) {
  uint64_t low = random.position;
  uint64_t high = index;
  uint32_t key0 = (uint32_t)random.key;
  uint32_t key1 = (uint32_t)(random.key >> 32);
  for (int round = 0; round < 10; ++round) {
    const uint64_t product0 = (low & 0xFFFFFFFF) * 0xD2511F53;
    const uint64_t product1 = (high & 0xFFFFFFFF) * 0xCD9E8D57;
    low = (((product1 ^ low) >> 32) ^ key0) | (product1 << 32);
    high = (((product0 ^ high) >> 32) ^ key1) | (product0 << 32);
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return low;
}

/* The same draw as a number from 0 up to, not including, 1. */
FDL_ON_CPU_AND_GPU static inline double fdl_random_uniform(fdl_random random, uint64_t index) {
  return (double)(fdl_random_bits(random, index) >> 11) / 9007199254740992.0;
}

/* ---- Memory --------------------------------------------------------------------------------- */

/* Both are for the functions that work on a batch, and give NULL after a failure. The memory is
 * aligned to 256 bytes, and is freed for you: when the task or the function returns, or in GPU code
 * when its work has run. So do not keep it in a state. */

/* Uninitialized bytes on FDL_DEVICE_CPU, or in GPU code also on FDL_DEVICE_GPU. The host memory of
 * GPU code is pinned, except in a task. */
static inline void* fdl_env_scratch(fdl_env* env, int64_t size, fdl_device device) {
  return env->services->scratch(env, size, device);
}

/* A copy of host memory on the env's device, such as a kernel's table with an entry for each
 * sample. You may reuse `data` at once. It is not for tasks. */
static inline const void* fdl_env_upload(fdl_env* env, const void* data, int64_t size) {
  return env->services->upload(env, data, size);
}

#ifdef __cplusplus
}
#endif

/* ---- CUDA C++ ------------------------------------------------------------------------------- */

#if defined(__CUDACC__) && __cplusplus >= 201703L
#include <cuda_runtime.h>

namespace { /* Each source file has its own list of kernels. */

struct fdl_listed_kernel {
  explicit fdl_listed_kernel(const void* function) : function(function), next(first()) {
    first() = this;
  }
  static const fdl_listed_kernel*& first() {
    static const fdl_listed_kernel* kernel = nullptr;
    return kernel;
  }
  const void* function;
  const fdl_listed_kernel* next;
};

template <auto Kernel>
const fdl_listed_kernel fdl_listing_of(reinterpret_cast<const void*>(Kernel));

/* `fdl_launch<kernel>(env, grid, block, arguments...)` launches on the env's stream, and fails your
 * function if CUDA refuses. It does nothing after a failure, or if the grid is empty. */
template <auto Kernel, class... Arguments>
cudaError_t fdl_launch(fdl_env* env, dim3 grid, dim3 block, Arguments... arguments) {
  const bool listed = fdl_listing_of<Kernel>.function != nullptr;
  if (!listed || !fdl_env_ok(env) || grid.x == 0 || grid.y == 0 || grid.z == 0) return cudaSuccess;
  cudaLaunchConfig_t config = {};
  config.gridDim = grid;
  config.blockDim = block;
  config.stream = reinterpret_cast<cudaStream_t>(env->stream);
  const cudaError_t error = cudaLaunchKernelEx(&config, Kernel, arguments...);
  if (error != cudaSuccess) cudaGetLastError(); /* Or a later batch would be blamed too. */
  fdl_env_check_cuda(env, error);
  return error;
}

/* A `load_kernels` for every kernel that this source file gives to fdl_launch. For other kernels,
 * call cudaFuncGetAttributes on each. */
[[maybe_unused]] inline int32_t fdl_load_kernels(fdl_env* env) {
  for (auto* kernel = fdl_listed_kernel::first(); kernel != nullptr; kernel = kernel->next) {
    cudaFuncAttributes attributes = {};
    fdl_env_check_cuda(env, cudaFuncGetAttributes(&attributes, kernel->function));
  }
  return cudaGetLastError();
}

} /* namespace */
#endif

#endif /* FEEDLINE_PLUGIN_H */
