/* Feedline: turns files, or a program's own buffers, into batches of tensors on the GPU.
 *
 * This header is C99 and is the reference manual of the C ABI. A program describes a *graph* of
 * operators, makes a *pipeline* from it, and calls fdl_pipeline_run for one set of *outputs* after
 * another, each a *batch* of samples. fdl_schemas lists the operators and their arguments.
 *
 * Rules that hold for every function:
 *
 * - A fallible call returns a status. Unless it is FDL_OK, fdl_last_error has the cause, no handle
 *   was made (handle results are set to NULL), and nothing passed in changed hands.
 * - Each handle that a call gives you is yours to release, once, in any order, from any thread.
 *   Release accepts NULL. A handle that is released, or inherited through fork, gives
 *   FDL_ERROR_INVALID_HANDLE, and releasing it does nothing.
 * - Any number of threads may use a handle at once. Exit handlers may call the library, but a
 *   pipeline may have been cancelled by then.
 * - Strings are UTF-8 and end with a zero. What you pass in is copied, unless it says otherwise.
 * - Structs begin with their size and only ever grow. Zero them and set `struct_size`; an
 *   fdl_op_context starts from FDL_OP_CONTEXT_INIT instead. Zero is the default of every member
 *   that a later release adds, and the library reads and writes only `struct_size` bytes.
 * - Whatever is passed over, assumed or moved to a slower path gives an error or a warning. Show
 *   the warnings of fdl_pipeline_info and fdl_next_warning to a person.
 * - No call changes the current CUDA device or breaks a CUDA graph capture. Feeding, running,
 *   waiting and copying never wait for the whole device. The first use of a GPU, which loads the
 *   kernels, may; so may creating and releasing a pipeline.
 *   Only fdl_gpu_count, device "auto" and work that involves a GPU initialize CUDA.
 */
#ifndef FEEDLINE_H
#define FEEDLINE_H

#include <stdint.h>

#if defined(__GNUC__)
#define FDL_API __attribute__((visibility("default")))
#else
#define FDL_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Types ---------------------------------------------------------------------------------- */

typedef struct fdl_args fdl_args;
typedef struct fdl_batch fdl_batch;
typedef struct fdl_graph fdl_graph;
typedef struct fdl_pipeline fdl_pipeline;
typedef struct fdl_outputs fdl_outputs;
typedef struct fdl_op fdl_op;
typedef struct fdl_draws fdl_draws;

/* Positive statuses are ordinary conditions; negative ones are errors. */
typedef int32_t fdl_status;
enum {
  FDL_OK = 0,
  FDL_END = 1,        /* An input has ended, and all that was fed has been delivered. */
  FDL_NO_DATA = 2,    /* A non-blocking input has not been fed, or an epoch has no indices. */
  FDL_QUEUE_FULL = 3, /* A non-blocking input holds as many feeds as it may. */
  FDL_TIMEOUT = 4,
  FDL_CANCELLED = 5,
  FDL_STEP_DUE = 6,    /* A debug pipeline needs its body run; see fdl_pipeline_end_step. */
  FDL_INTERRUPTED = 7, /* See fdl_set_interrupt_check. Nothing has changed. */
  FDL_ERROR_INVALID_ARGUMENT = -1,
  FDL_ERROR_WRONG_TYPE = -2, /* Of an argument, or of a batch's elements. */
  FDL_ERROR_INVALID_HANDLE = -3,
  FDL_ERROR_NOT_FOUND = -4, /* A file or folder is missing, or a data set is empty. */
  FDL_ERROR_IO = -5,
  FDL_ERROR_BAD_DATA = -6, /* A file is damaged, too large or in a format that we do not read. */
  FDL_ERROR_OUT_OF_MEMORY = -7,
  FDL_ERROR_NO_GPU = -8,
  FDL_ERROR_CUDA = -9,
  FDL_ERROR_CONTEXT_LOST = -10, /* This process can no longer use the GPU. */
  FDL_ERROR_INTERNAL = -11,
  FDL_ERROR_USER_CODE = -12 /* A host function or a plug-in has failed. */
};

typedef int32_t fdl_dtype;
enum {
  FDL_BOOL = 1,
  FDL_UINT8 = 2,
  FDL_UINT16 = 3,
  FDL_UINT32 = 4,
  FDL_UINT64 = 5,
  FDL_INT8 = 6,
  FDL_INT16 = 7,
  FDL_INT32 = 8,
  FDL_INT64 = 9,
  FDL_FLOAT16 = 10,
  FDL_BFLOAT16 = 11,
  FDL_FLOAT32 = 12,
  FDL_FLOAT64 = 13
};

/* Where memory is. The pointer always tells: naming the CPU or the GPU has that checked. Pinned
 * memory is on the CPU. Managed memory is on the GPU unless you name the CPU. */
typedef int32_t fdl_device;
enum { FDL_DEVICE_AUTO = 0, FDL_DEVICE_CPU = 1, FDL_DEVICE_GPU = 2 };

/* A cudaStream_t of the GPU's primary context. 0 and 1 are the legacy default stream and 2 is the
 * per-thread one. A stream that is capturing a CUDA graph is refused. */
typedef intptr_t fdl_stream;
#define FDL_STREAM_NONE ((fdl_stream)(-1))

#define FDL_MAX_NDIM 8
#define FDL_MAX_BATCH_SIZE 65535
#define FDL_MAX_OUTPUTS 256 /* Of one operator. */

/* ---- Library -------------------------------------------------------------------------------- */

/* The release, such as "0.1.0". The string is static. */
FDL_API const char* fdl_version(void);

/* Rises with each release that adds to this header. Nothing is ever taken away, so a program
 * works with any library whose number is at least the FDL_ABI_VERSION it was compiled with. */
#define FDL_ABI_VERSION 2
FDL_API int32_t fdl_abi_version(void);

/* The cause of this thread's latest status other than FDL_OK. It is valid until the next such. */
FDL_API const char* fdl_last_error(void);

/* The oldest warning that belongs to no pipeline, such as one of an eager call, and that no thread
 * has taken yet; or NULL. The process gives each warning once. The string is static. */
FDL_API const char* fdl_next_warning(void);

/* Lets this thread's later calls be broken off, as by Ctrl-C. While one waits for storage, for an
 * iteration or for room in a queue, it calls `check` on this thread every few milliseconds, and
 * gives FDL_INTERRUPTED if that is not 0. `check` must not use the pipeline that is being waited
 * for. NULL removes it. */
typedef int32_t (*fdl_interrupt_fn)(void* context);
FDL_API void fdl_set_interrupt_check(fdl_interrupt_fn check, void* check_context);

/* 0 without a GPU or a driver. */
FDL_API int32_t fdl_gpu_count(void);

/* The operators with their inputs, outputs and arguments, and the pipeline options, as JSON.
 * Like every text or picture that a call writes to a pointer, it is valid until this thread's next
 * such call. */
FDL_API fdl_status fdl_schemas(const char** json);

/* Adds the operators and readers of a plug-in to this process, for good: all of them, or none. This
 * runs the file's code; feedline_plugin.h says how to write one. `path` is not searched for.
 * Loading a file again changes nothing. Unless it is NULL, `json` gets the schemas of the file's
 * operators, in the form of fdl_schemas. */
FDL_API fdl_status fdl_load_plugin(const char* path, const char** json);

/* ---- Named arguments ------------------------------------------------------------------------ */

/* A scalar is a list of one. Booleans are the integers 0 and 1, integers serve where floats are
 * expected, and a dtype is an fdl_dtype or its name ("float32"). Setting a name again replaces its
 * value. Values are checked where the arguments are used; NULL stands for no arguments there. */
FDL_API fdl_status fdl_args_create(fdl_args** args);
FDL_API fdl_status fdl_args_set_ints(fdl_args* args, const char* name, const int64_t* values,
                                     int64_t count);
FDL_API fdl_status fdl_args_set_floats(fdl_args* args, const char* name, const double* values,
                                       int64_t count);
FDL_API fdl_status fdl_args_set_strings(fdl_args* args, const char* name, const char* const* values,
                                        int64_t count);

/* Copies the elements of a batch of one sample, in row-major order, from either device. */
FDL_API fdl_status fdl_args_set_batch(fdl_args* args, const char* name, const fdl_batch* batch);

/* Hands a table over, as the argument `table` of "readers.table". Give one of the two, and NULL for
 * the other:
 *
 *   arrow_stream  A struct ArrowArrayStream* of Apache Arrow's C stream interface. It is read to
 *                 its end, and stays yours to release. Its arrays are not copied; they are released
 *                 as an fdl_release_fn runs, once nothing holds the table.
 *   columns       A column for each name. A batch keeps its dtype, and its first axis counts rows.
 *
 * `options` may hold `rows`: the rows that count, in their order.
 *
 * The table is held by `args`, and by each graph, pipeline and operator that has been given it.
 * Meanwhile `key`, which may be NULL, is a string that stands for it in any arguments. A graph's
 * JSON has only the key, so in another process give the table again, as in "Reader.table". */
FDL_API fdl_status fdl_args_set_table(fdl_args* args, const char* name, void* arrow_stream,
                                      const fdl_args* columns, const fdl_args* options,
                                      const char** key);

FDL_API void fdl_args_release(fdl_args* args);

/* ---- Batches -------------------------------------------------------------------------------- */

/* Samples of one dtype, rank, layout and device, each with its own shape. A batch may have no
 * samples, and a sample no elements. */
typedef struct fdl_batch_desc {
  int64_t struct_size;
  int64_t num_samples;
  fdl_dtype dtype;
  int32_t ndim; /* Of one sample. */
  fdl_device device;
  int32_t device_id;  /* For fdl_batch_create: which GPU. -1 is the current one. */
  const char* layout; /* A letter for each axis, such as "HWC", or NULL. */

  /* `ndim` extents for each sample, or just once if `same_shape` is not 0. */
  const int64_t* shapes;
  int64_t same_shape;

  /* The rest is for fdl_batch_wrap. Give `data` or `samples`. */
  const void* data;           /* One block. */
  const void* const* samples; /* A pointer for each sample. */
  const int64_t* strides;     /* In bytes, listed like `shapes`. NULL means row-major and dense. */
  int64_t sample_stride; /* The bytes from one sample of `data` to the next. 0 means back to back,
                            which `strides` rules out for more than one sample. */
  int64_t may_overlap;   /* Not 0 allows `strides` under which rows or elements overlap, as sliding
                            windows do. Otherwise only a stride of 0 may. */
} fdl_batch_desc;

/* Allocates uninitialized samples, back to back, on FDL_DEVICE_CPU or FDL_DEVICE_GPU. Fill them
 * through fdl_batch_sample. */
FDL_API fdl_status fdl_batch_create(const fdl_batch_desc* desc, fdl_batch** batch);

/* Runs once, when the last handle is released and the last read of the memory has finished. It
 * runs at the end of some fdl_* call, by any of your threads, with no lock held;
 * fdl_batch_release(NULL) is a call that does nothing else. It may call the library: other
 * callbacks do not run inside those calls, and a feed from it behaves as with FDL_FEED_NO_WAIT. */
typedef void (*fdl_release_fn)(void* context);

/* Makes a batch of your memory, without copying. The data is ready after the work now queued on
 * `stream`, or already with FDL_STREAM_NONE and in pageable memory. `release` may be NULL; it does
 * not run if this call fails. */
FDL_API fdl_status fdl_batch_wrap(const fdl_batch_desc* desc, fdl_stream stream,
                                  fdl_release_fn release, void* context, fdl_batch** batch);

enum {
  FDL_DLPACK_VERSIONED = 1, /* DLManagedTensorVersioned, not DLManagedTensor. */
  FDL_DLPACK_SAMPLES = 2,   /* Import: each tensor is one sample. */
  /* Export: the stream will still exist when the deleter runs, as PyTorch's do. The memory can then
   * be reused sooner. It is as safe without the flag. */
  FDL_DLPACK_STREAM_OUTLIVES = 4,
  FDL_DLPACK_NO_ORDER = 8 /* Export: wait for nothing, as DLPack's stream -1 asks. */
};

/* Wraps one tensor whose first axis counts the samples, or `count` samples. On success the batch
 * owns the tensors; their deleters run as an fdl_release_fn does. */
FDL_API fdl_status fdl_batch_from_dlpack(void* const* tensors, int64_t count, const char* layout,
                                         fdl_stream stream, uint32_t flags, fdl_batch** batch);

/* Exports one sample, or FDL_ALL_SAMPLES as one tensor, which needs equal shapes. It waits as
 * fdl_batch_wait does. The tensor shares the batch's memory until you call its deleter, which you
 * may do on any thread, with kernels that use the tensor still queued. */
#define FDL_ALL_SAMPLES ((int64_t)(-1))
FDL_API fdl_status fdl_batch_to_dlpack(const fdl_batch* batch, int64_t sample, fdl_stream stream,
                                       uint32_t flags, void** tensor);

/* Pointers in these structs are valid while the handle is held. */
typedef struct fdl_batch_props {
  int64_t struct_size;
  int64_t num_samples;
  fdl_dtype dtype;
  int32_t ndim;
  fdl_device device;
  int32_t device_id;  /* -1 on the CPU. */
  const char* layout; /* Empty if there is none. */
  int64_t same_shape; /* 1 if all samples have one shape. */
  int64_t num_bytes;  /* Of all samples, back to back. */
  void* data;         /* Their start if they do lie so, as those of outputs do; else NULL. */
} fdl_batch_props;

typedef struct fdl_sample_props {
  int64_t struct_size;
  void* data;
  int64_t num_bytes;
  int64_t shape[FDL_MAX_NDIM];
  int64_t strides[FDL_MAX_NDIM]; /* In bytes. */
  const char* origin;            /* The file it came from, or empty. */
  int64_t index;                 /* In the data set, or -1. */
} fdl_sample_props;

/* Neither waits for the data. */
FDL_API fdl_status fdl_batch_info(const fdl_batch* batch, fdl_batch_props* props);
FDL_API fdl_status fdl_batch_sample(const fdl_batch* batch, int64_t index, fdl_sample_props* props);

/* The cudaEvent_t that completes when the data is ready, valid while the handle is held; 0 for a
 * CPU batch that is ready. If you use only this, hold the handle until your own work is done. */
FDL_API fdl_status fdl_batch_event(const fdl_batch* batch, intptr_t* event);

/* Makes later work on `stream` wait for the data, without blocking the host. You may then release
 * this handle with that stream's kernels still queued; the stream must outlive the release.
 * FDL_STREAM_NONE blocks the host until the data is ready. */
FDL_API fdl_status fdl_batch_wait(fdl_batch* batch, fdl_stream stream);

/* The same, but without FDL_WAIT_STREAM_OUTLIVES the stream may be destroyed at any time. The
 * memory is then reused only after the whole device has been waited for, many batches at a time. */
enum { FDL_WAIT_STREAM_OUTLIVES = 1 };
FDL_API fdl_status fdl_batch_wait_with(fdl_batch* batch, fdl_stream stream, uint32_t flags);

enum { FDL_COPY_SYNC = 1 /* Also block the host until the copy is done. */ };

/* Packs the samples back to back into `size` or fewer bytes at `destination`. The copy runs after
 * the work queued on `stream` and before that stream's later work, and the batch may be released
 * at once. With FDL_STREAM_NONE, or into pageable memory, it is done on return. */
FDL_API fdl_status fdl_batch_copy_to(const fdl_batch* batch, void* destination, int64_t size,
                                     fdl_device device, fdl_stream stream, uint32_t flags);

/* Shows a batch to a person. The `format` is one of:
 *
 *   "text"  Its size, dtype, layout, device, shapes and files. It does not wait for the data.
 *   "png"   A contact sheet of samples that are pictures: HWC, CHW or of rank 2. uint8 is shown as
 *           it is, and any other type is stretched from each sample's least value to its greatest.
 *
 * `options` may hold `max_samples` (8 for text, 64 for a sheet), `columns` (8), and `tile_size`
 * (256), to which larger pictures shrink. `mean` and `std` undo a normalization in place of the
 * stretching. A zero follows the `size` bytes at `data`. */
FDL_API fdl_status fdl_batch_render(const fdl_batch* batch, const char* format,
                                    const fdl_args* options, const void** data, int64_t* size);

/* Another handle to the same memory, for another owner. */
FDL_API fdl_status fdl_batch_retain(const fdl_batch* batch, fdl_batch** other);

FDL_API void fdl_batch_release(fdl_batch* batch);

/* ---- Graphs --------------------------------------------------------------------------------- */

/* An output of a node. It belongs to its graph, needs no release, and is never 0. */
typedef int64_t fdl_value;

/* `options` are pipeline options, which are stored with the graph; see fdl_pipeline_create. */
FDL_API fdl_status fdl_graph_create(const fdl_args* options, fdl_graph** graph);

/* Adds a node that runs the operator `op`.
 *
 * `input_names` is NULL, or has an entry for each of the `inputs`. An input whose name is NULL or
 * empty is the operator's next input; a named one gives that argument a value for each sample.
 *
 * Every operator but external_source has the argument "when". The node does no work for the samples
 * for which that is 0. Its outputs lack them, and so does all that is computed from those, until
 * the operator "merge" takes each sample from one of two such branches.
 *
 * The node's first `capacity` outputs are written to `outputs`, and their full number to
 * `num_outputs`, which may be NULL. */
FDL_API fdl_status fdl_graph_add(fdl_graph* graph, const char* op, const fdl_args* args,
                                 const fdl_value* inputs, const char* const* input_names,
                                 int64_t num_inputs, fdl_value* outputs, int64_t capacity,
                                 int64_t* num_outputs);

/* Chooses what the pipeline delivers. Nodes that no output needs do not run. `names` may be NULL,
 * which names them "output0", "output1" and so on. */
FDL_API fdl_status fdl_graph_set_outputs(fdl_graph* graph, const fdl_value* values,
                                         const char* const* names, int64_t count);

/* The JSON carries a format version, and every later release reads it. */
FDL_API fdl_status fdl_graph_to_json(const fdl_graph* graph, const char** json);
FDL_API fdl_status fdl_graph_from_json(const char* json, fdl_graph** graph);

/* The graph in Graphviz's language, for `dot` to draw. */
FDL_API fdl_status fdl_graph_to_dot(const fdl_graph* graph, const char** dot);

FDL_API void fdl_graph_release(fdl_graph* graph);

/* ---- Pipelines ------------------------------------------------------------------------------ */

/* Lists the readers' files and starts prefetching. The pipeline does not need the graph afterwards.
 *
 * `options` override the graph's. `batch_size` must be in one or the other; fdl_schemas lists the
 * rest. A name such as "Reader.shard_id" overrides an argument of the node named "Reader". One
 * more, `checkpoint`, is the text of a checkpoint to start from; nothing before its place is read.
 */
FDL_API fdl_status fdl_pipeline_create(const fdl_graph* graph, const fdl_args* options,
                                       fdl_pipeline** pipeline);

enum {
  FDL_FEED_SYNC = 1,    /* Block the host until the data has been read. */
  FDL_FEED_NO_COPY = 2, /* Use the memory in place. It cannot be strided. */
  FDL_FEED_LAST = 4,    /* This is the last batch of its epoch. */
  FDL_FEED_NO_WAIT = 8, /* Give FDL_QUEUE_FULL even if the input is blocking. */
  FDL_FEED_TICKET = 16  /* See fdl_pipeline_feed. */
};

/* Queues 0 to `batch_size` samples, from any memory, for the `external_source` node `name`.
 *
 *   Call                         The data is read              You may overwrite it
 *   a stream                     after the work queued on it   by later work on that stream
 *   a stream and FDL_FEED_SYNC   the same                      on return
 *   FDL_STREAM_NONE, or          now                           on return
 *     pageable memory
 *   FDL_FEED_NO_COPY             after the work queued on the  when the release callback runs
 *                                stream, in place
 *
 * The handle stays yours, and may be released at once. An input holds `input_queue_depth` feeds
 * that fdl_pipeline_run has not delivered; past that it gives FDL_QUEUE_FULL, or waits if it is
 * `blocking`; or FDL_END, if another input has ended so that there will never be room. A refused
 * feed changes nothing. */
FDL_API fdl_status fdl_pipeline_set_external_input(fdl_pipeline* pipeline, const char* name,
                                                   const fdl_batch* batch, fdl_stream stream,
                                                   uint32_t flags);

/* The same for several inputs at once: the batches become part of one step, or none is taken. The
 * step's outputs have the `tag`, and its error names one that is not 0.
 *
 * FDL_FEED_TICKET keeps the step for fdl_pipeline_collect, so that threads which share a pipeline
 * each get their own answers; fdl_pipeline_run passes over it. Such a feed waits for room unless it
 * has FDL_FEED_NO_WAIT, and counts toward `input_queue_depth` until it is collected. Without that
 * flag `ticket` may be NULL. */
FDL_API fdl_status fdl_pipeline_feed(fdl_pipeline* pipeline, const fdl_batch* const* inputs,
                                     const char* const* names, int64_t count, fdl_stream stream,
                                     uint32_t flags, int64_t tag, int64_t* ticket);

/* The pointer in this struct is valid until this thread's next such call. */
typedef struct fdl_feed_props {
  int64_t struct_size;
  int64_t epoch;
  int64_t step;
  int64_t num_samples;    /* To feed. Without a reader it is `batch_size`, and fewer will do. */
  int64_t first_sample;   /* How many of this shard's samples come before them in the epoch. */
  int64_t only_padding;   /* 1 if the shard has run out; the one sample is there to be repeated. */
  int64_t last_in_epoch;  /* 1 if a reader ends the epoch with this step. */
  const int64_t* indices; /* Of the samples, in the readers' data set. NULL without a reader. */
  int64_t ahead;          /* You set it, up to 65536: ask about the feed this many after the next.
                             Those in between are taken to be full, and not FDL_FEED_LAST. */
} fdl_feed_props;

/* Which samples the next feed of the input `name` has to hold. If the thread that runs the pipeline
 * asks, the statistics count the time until it feeds as a wait for feeds. */
FDL_API fdl_status fdl_pipeline_next_feed(fdl_pipeline* pipeline, const char* name,
                                          fdl_feed_props* props);

/* Says, for good, that the input `name`, or every input if it is NULL, gets no more feeds. */
FDL_API fdl_status fdl_pipeline_end_input(fdl_pipeline* pipeline, const char* name);

/* Delivers the next iteration, going on from epoch to epoch. Its CPU batches are ready; its GPU
 * batches may still be being written, so wait for them. A failed iteration fails this one call and
 * uses up its feeds. After FDL_TIMEOUT, FDL_NO_DATA and FDL_END nothing has changed. */
#define FDL_WAIT_FOREVER ((int64_t)(-1))
FDL_API fdl_status fdl_pipeline_run(fdl_pipeline* pipeline, int64_t timeout_ms,
                                    fdl_outputs** outputs);

/* fdl_pipeline_run for the step with this ticket. Tickets may be collected in any order, each once.
 * After FDL_TIMEOUT or FDL_INTERRUPTED it is still to be collected. */
FDL_API fdl_status fdl_pipeline_collect(fdl_pipeline* pipeline, int64_t ticket, int64_t timeout_ms,
                                        fdl_outputs** outputs);

/* A *loop* goes through the rest of one epoch. Any number of threads may share one.
 *
 *   fdl_pipeline_begin_loop(pipeline, 0, &epoch);
 *   while (fdl_pipeline_run_in_loop(pipeline, epoch, timeout, &outputs) != FDL_END) ...
 *
 * If the previous loop took a step and left its epoch unfinished, beginning one moves on to the
 * next epoch. A pipeline with inputs and no reader leaves that to its feeder, unless the flag is
 * set. */
enum { FDL_LOOP_FEEDS_RESTART = 1 /* The feeder starts over whenever the epoch changes. */ };
FDL_API fdl_status fdl_pipeline_begin_loop(fdl_pipeline* pipeline, uint32_t flags, int64_t* epoch);

/* fdl_pipeline_run, except that it gives FDL_END unless the next iteration is one of `epoch`. */
FDL_API fdl_status fdl_pipeline_run_in_loop(fdl_pipeline* pipeline, int64_t epoch,
                                            int64_t timeout_ms, fdl_outputs** outputs);

/* Pointers in this struct are valid while the handle is held. */
typedef struct fdl_pipeline_props {
  int64_t struct_size;
  int64_t batch_size;
  int64_t num_threads;
  int64_t device_id;       /* -1 if no node runs on a GPU. */
  const char* device_name; /* The card's, or "CPU". */
  int64_t num_samples;     /* In the data set; -1 without a reader, like the next two. */
  int64_t shard_samples;   /* Those that this shard delivers in an epoch, without padding. */
  int64_t num_steps;       /* In an epoch. With `external_order`, 0 until indices are set. */
  int64_t epoch;           /* Of the iteration that fdl_pipeline_run delivers next. */
  int64_t step;
  int64_t offset; /* The epoch's samples before that step, over all shards. */
  int64_t num_inputs;
  const char* const* input_names;
  int64_t num_outputs;
  const char* const* output_names;
  int64_t num_classes; /* Of the first reader; 0 unless it reads a folder for each class. */
  const char* const* class_names;
  int64_t num_warnings; /* So far. Building and each run may add some, and none comes twice. */
  const char* const* warnings; /* Oldest first. */
} fdl_pipeline_props;

FDL_API fdl_status fdl_pipeline_info(const fdl_pipeline* pipeline, fdl_pipeline_props* props);

/* Moves to the start of an epoch. What was prefetched or fed but not delivered is dropped. Dropping
 * a feed gives a warning, unless fdl_pipeline_next_feed was asked about it. */
FDL_API fdl_status fdl_pipeline_set_epoch(fdl_pipeline* pipeline, int64_t epoch);

/* For a pipeline with the option `external_order`: the indices of the samples that the readers give
 * in this or a later epoch. They may repeat some samples and leave out others. The pipeline works
 * only on epochs that have theirs, and running or asking about a feed gives FDL_NO_DATA in any
 * other. It forgets an epoch's indices when it leaves that epoch. `options` may be NULL, or have:
 *
 *   batch_sizes   how many of the indices each batch takes, from 1 to `batch_size`.
 *   rank          the indices are the share of this one of `num_ranks` ranks, which then draw
 *   num_ranks     differently. Without these two, every shard must be given the same indices, and
 *                 takes every `num_shards`-th of them, or of their batches.
 *
 * Other indices for the same epoch replace the first, and drop what fdl_pipeline_set_epoch does. In
 * the middle of the epoch they are refused, as are other indices than a restored checkpoint's. */
FDL_API fdl_status fdl_pipeline_set_indices(fdl_pipeline* pipeline, int64_t epoch,
                                            const int64_t* values, int64_t count,
                                            const fdl_args* options);

/* The place of the iteration that fdl_pipeline_run delivers next, as JSON that every later release
 * reads: the epoch, the samples done by all shards, the seeds, and fingerprints of the graph and
 * the data set. */
FDL_API fdl_status fdl_pipeline_checkpoint(const fdl_pipeline* pipeline, const char** json);

/* Continues from a checkpoint, with its seeds, on any number of shards and at any batch size. It
 * drops what fdl_pipeline_set_epoch does. A checkpoint of another data set is refused, and so is
 * one of another graph unless the pipeline has the option `allow_changed_graph`. Afterwards a
 * pipeline with `external_order` needs the epoch's indices again. */
FDL_API fdl_status fdl_pipeline_restore(fdl_pipeline* pipeline, const char* json);

/* Debug mode. A pipeline with the option `debug` is created from a graph with no nodes, and
 * computes nothing by itself. Its *body* is your code, which makes the same eager calls at each
 * step and may look at the values between them. It gets the bytes that a graph of those calls
 * would, if the outputs need them all: a graph drops the others, while here they run and can skip
 * samples.
 *
 *   while ((status = fdl_pipeline_run(pipeline, timeout, &outputs)) == FDL_STEP_DUE) {
 *     the body: fdl_op_run, with the pipeline in its context, for readers and inputs too
 *     fdl_pipeline_end_step(pipeline, results, names, count);
 *   }
 *
 * The first step teaches the pipeline its readers, inputs and outputs; until then it takes feeds by
 * any name. If a call of the body gives FDL_STEP_DUE, what the pipeline has just learnt changes the
 * step: leave the body, and call fdl_pipeline_run again.
 *
 * This call ends the step, for fdl_pipeline_run to deliver. `names` may be NULL. With a `count` of
 * 0 it gives up a step that has failed, which is used up and not delivered. So is one that this
 * call refuses. */
FDL_API fdl_status fdl_pipeline_end_step(fdl_pipeline* pipeline, const fdl_batch* const* outputs,
                                         const char* const* names, int64_t count);

/* Where each node ran and for how long, who waited for whom, bytes copied and memory held, as
 * JSON. */
FDL_API fdl_status fdl_pipeline_stats(const fdl_pipeline* pipeline, const char** json);

/* Makes every waiting and later call to feed or run give FDL_CANCELLED. It is final. */
FDL_API fdl_status fdl_pipeline_cancel(fdl_pipeline* pipeline);

/* Cancels, then waits until the pipeline has stopped reading what it was fed and the release
 * callbacks that this makes due have returned. Outputs live on. */
FDL_API void fdl_pipeline_release(fdl_pipeline* pipeline);

/* ---- Outputs -------------------------------------------------------------------------------- */

/* Pointers in these structs are valid while the handle is held. */
typedef struct fdl_outputs_props {
  int64_t struct_size;
  int64_t num_outputs;
  const char* const* names;
  int64_t epoch;
  int64_t step;          /* In the epoch. */
  int64_t last_in_epoch; /* 1 or 0. */
  int64_t num_padding;   /* The samples at the end of each batch that only repeat another. */
  int64_t num_skipped;   /* The samples left out under on_error=skip. If all are, padding is too. */
  int64_t tag;           /* As given to fdl_pipeline_feed, or 0. */
  int64_t num_places;    /* The samples in each output. */
  const int64_t* places; /* Where each of them stood in the step, and so in its feeds. */
} fdl_outputs_props;

typedef struct fdl_skipped_props {
  int64_t struct_size;
  const char* origin;
  int64_t index; /* In the data set, or -1. */
  const char* message;
  int64_t status; /* An fdl_status. */
  int64_t place;  /* Where it stood in the step, and so in its feeds. */
} fdl_skipped_props;

FDL_API fdl_status fdl_outputs_info(const fdl_outputs* outputs, fdl_outputs_props* props);

/* A new handle to one output. Each output has memory of its own, which the library does not touch
 * once it is ready and which you may write to. A CPU output is in pageable memory. */
FDL_API fdl_status fdl_outputs_get(const fdl_outputs* outputs, int64_t index, fdl_batch** batch);

FDL_API fdl_status fdl_outputs_skipped(const fdl_outputs* outputs, int64_t index,
                                       fdl_skipped_props* props);

FDL_API void fdl_outputs_release(fdl_outputs* outputs);

/* ---- Host functions ------------------------------------------------------------------------- */

/* A `host_function` node has the program's own code compute its outputs. No thread of the library
 * runs that code: a step posts a *call* and waits, while other steps go on. A thread of yours,
 * other than the one that runs the pipeline, takes each call and ends it. fdl_pipeline_serve does
 * that with a callback. A function that no thread has asked for fails its steps, from 5 s after the
 * first run. */

/* Pointers in this struct are valid while the call's `inputs` are held. */
typedef struct fdl_call_props {
  int64_t struct_size;
  int64_t call;        /* For fdl_pipeline_end_call. */
  const char* name;    /* The node's. */
  int64_t num_samples; /* At least 1. Samples that have been skipped are left out. */
  int64_t num_outputs;
  const int64_t* seeds; /* One for each sample, not negative, and as reproducible as any draw. */
} fdl_call_props;

/* Waits for the next call of the node `name`, or of any if it is NULL. Each node's calls are handed
 * out in the order of the steps. It gives FDL_CANCELLED once the pipeline is cancelled or released.
 *
 * `inputs` has the step's epoch and number, and a batch for each input of the node, on the node's
 * device. They are like a pipeline's outputs: wait for them, change them if you like, and release
 * them. */
FDL_API fdl_status fdl_pipeline_next_call(fdl_pipeline* pipeline, const char* name,
                                          int64_t timeout_ms, fdl_call_props* props,
                                          fdl_outputs** inputs);

/* Ends a call with its outputs, in any memory. They are copied as a feed on `stream` is, except one
 * that lies within an input, which you must then leave alone. `report` may be NULL, or have:
 *
 *   error         a text. The step fails with FDL_ERROR_USER_CODE, and no outputs are needed.
 *   bad_samples   the places of samples that are at fault, like damaged files. The outputs leave
 *   messages      them out, and are not needed if all are bad. One text for each says why.
 *
 * If this call refuses the outputs, the step fails with the same error. */
FDL_API fdl_status fdl_pipeline_end_call(fdl_pipeline* pipeline, int64_t call,
                                         const fdl_batch* const* outputs, int64_t count,
                                         fdl_stream stream, const fdl_args* report);

#ifndef SWIG
/* It must end the call. */
typedef void (*fdl_host_fn)(fdl_pipeline* pipeline, const fdl_call_props* call,
                            const fdl_outputs* inputs, void* context);

/* The body of a thread that computes the node `name`, or all if it is NULL. It returns FDL_OK once
 * the pipeline is cancelled or released. */
static inline fdl_status fdl_pipeline_serve(fdl_pipeline* pipeline, const char* name,
                                            fdl_host_fn function, void* context) {
  for (;;) {
    fdl_call_props call = {sizeof call, 0, 0, 0, 0, 0}; /* NOLINT(modernize-use-nullptr): C. */
    fdl_outputs* inputs = 0;                            /* NOLINT(modernize-use-nullptr) */
    const fdl_status status =
        fdl_pipeline_next_call(pipeline, name, FDL_WAIT_FOREVER, &call, &inputs);
    if (status == FDL_CANCELLED || status == FDL_ERROR_INVALID_HANDLE) return FDL_OK;
    if (status != FDL_OK) return status;
    function(pipeline, &call, inputs, context);
    fdl_outputs_release(inputs);
  }
}
#endif

/* ---- Eager calls ---------------------------------------------------------------------------- */

/* An operator with its arguments checked, to be called on batches with no graph. `input_names` and
 * `num_inputs` are as for fdl_graph_add. A reader lists its files here. */
FDL_API fdl_status fdl_op_create(const char* name, const fdl_args* args,
                                 const char* const* input_names, int64_t num_inputs, fdl_op** op);

/* Counts the calls of random operators, so that each draws other numbers than the last. A call with
 * a `seed` argument counts only those with the same arguments, and one with `repeat_draws` repeats
 * the latest call. Unlike other handles, this one stays valid in a forked child. */
FDL_API fdl_status fdl_draws_create(fdl_draws** draws);
FDL_API void fdl_draws_release(fdl_draws* draws);

typedef struct fdl_op_context {
  int64_t struct_size;

  /* Where GPU work is queued. FDL_STREAM_NONE is a stream of the library's, one for each GPU. */
  fdl_stream stream;
  int64_t device_id;   /* The GPU, unless an input is on one. -1 is the current device. */
  int64_t num_threads; /* Of the pool, which calls share. 0 is the usable cores. */

  /* A call draws and reads what a pipeline with this seed and batch size does at this step of this
   * epoch, in its random node number `ordinal`. A reader gives FDL_END past the epoch's last step.
   * FDL_NEXT_STEP goes on from the op's previous such call, and from epoch to epoch. */
  int64_t seed;
  int64_t ordinal;
  int64_t epoch;
  int64_t step;
  int64_t batch_size; /* 0 is the size of the inputs. An operator with no input needs it. */

  /* A debug pipeline whose step this call is part of. It stands in for all other members. */
  fdl_pipeline* pipeline;

  int64_t max_pixels; /* As the pipeline option. 0 is no limit. */

  /* If not NULL, a random operator takes its count for `epoch`, and 0 for `step`. With `same_draws`
   * not 0 it takes the count of this thread's previous such call, as for a second set of inputs. */
  fdl_draws* draws;
  int64_t same_draws;
} fdl_op_context;
#define FDL_NEXT_STEP ((int64_t)(-1))

/* Start from this: zeros would mean the legacy stream, GPU 0, and step 0 at every call. */
#define FDL_OP_CONTEXT_INIT \
  {sizeof(fdl_op_context), FDL_STREAM_NONE, -1, 0, 0, 0, 0, FDL_NEXT_STEP, 0, 0, 0, 0, 0}

/* Runs the operator now, on this thread. The `inputs` are in the order of `input_names`, and have
 * equal numbers of samples. A NULL `context` is FDL_OP_CONTEXT_INIT.
 *
 * On the GPU it returns once the work is queued, behind the inputs' events; wait for the results as
 * for a pipeline's. It blocks only for GPU data that the host must read, or while the unfinished
 * results of earlier calls, on any stream, exceed 4 GiB. The inputs may be released at once, but
 * wrapped memory must not be overwritten before the results are ready, except by later work on
 * `stream`. A result never shares memory with an input.
 *
 * The first `capacity` results are written to `outputs`, each a new handle, and their full number
 * to `num_outputs`, which may be NULL. */
FDL_API fdl_status fdl_op_run(fdl_op* op, const fdl_batch* const* inputs, int64_t num_inputs,
                              const fdl_op_context* context, fdl_batch** outputs, int64_t capacity,
                              int64_t* num_outputs);

FDL_API void fdl_op_release(fdl_op* op);

#ifdef __cplusplus
}
#endif

#endif /* FEEDLINE_H */
