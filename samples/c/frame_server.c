/* A detector's server, whose frames are born on the GPU as pitched NV12, like a camera's.
 *
 * One thread draws each frame on its own stream and feeds it. The pipeline makes a letterboxed
 * tensor of it. Another thread takes that on a second stream, by event, and maps the box that the
 * model finds back to the frame. Feedline moves no pixel through the host, and neither thread
 * waits for the device or for the other's stream. docs/streams.md has the rules.
 */
#include <cuda_runtime_api.h>
#include <pthread.h>

#include "check.h"
#include "feedline.h"

enum { HEIGHT = 1080, WIDTH = 1918, SIDE = 640, FRAMES = 250, NO_GPU_EXIT_CODE = 77 };
enum { NV12_ROWS = HEIGHT * 3 / 2, BLACK = 16, WHITE = 235, NO_COLOR = 128 };
enum { CHANNEL_BYTES = sizeof(float) * SIDE * SIDE };

static const char GRAPH[] =
    "{\"format\": \"feedline.graph\", \"version\": 1,"
    " \"options\": {\"batch_size\": 1, \"input_queue_depth\": 4},"
    " \"nodes\": ["
    "  {\"name\": \"frames\", \"op\": \"external_source\", \"args\":"
    "   {\"device\": \"gpu\", \"dtype\": \"uint8\", \"layout\": \"HW\", \"blocking\": true}},"
    "  {\"name\": \"rgb\", \"op\": \"color_space_conversion\", \"inputs\": [\"frames\"], \"args\":"
    "   {\"image_type\": \"nv12\", \"output_type\": \"rgb\", \"matrix\": \"bt709\"}},"
    "  {\"name\": \"boxed\", \"op\": \"letterbox\", \"inputs\": [\"rgb\"],"
    "   \"args\": {\"size\": 640, \"fill_value\": 114}},"
    "  {\"name\": \"tensor\", \"op\": \"crop_mirror_normalize\", \"inputs\": [\"boxed\"],"
    "   \"args\": {\"std\": 255}}],"
    " \"outputs\": [{\"value\": \"tensor\"}, {\"value\": \"boxed:1\"}, {\"value\": \"boxed:2\"}]}";

/* Left, top, right and bottom. */
typedef struct {
  int edges[4];
} Box;

/* The white thing that crosses the frames. */
static Box box_in_frame(int frame) {
  return (Box){{7 * frame, 3 * frame, 7 * frame + 120, 3 * frame + 90}};
}

static void check_cuda(cudaError_t result) {
  if (result == cudaSuccess) return;
  fprintf(stderr, "error: %s\n", cudaGetErrorString(result));
  exit(1);
}

static cudaStream_t new_stream(void) {
  cudaStream_t stream = NULL;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

static void* produce(void* pipeline) {
  cudaStream_t stream = new_stream();
  void* frame = NULL;
  size_t pitch = 0;
  check_cuda(cudaMallocPitch(&frame, &pitch, WIDTH, NV12_ROWS));

  const fdl_batch_desc desc = {.struct_size = sizeof desc,
                               .num_samples = 1,
                               .dtype = FDL_UINT8,
                               .ndim = 2,
                               .device = FDL_DEVICE_GPU,
                               .shapes = (const int64_t[]){NV12_ROWS, WIDTH},
                               .data = frame,
                               .strides = (const int64_t[]){(int64_t)pitch, 1}};
  fdl_batch* batch = NULL;
  check(fdl_batch_wrap(&desc, FDL_STREAM_NONE, NULL, NULL, &batch));

  for (int i = 0; i < FRAMES; ++i) {
    /* One buffer is enough. The feed reads it after this drawing and before the next, because all
     * three are ordered on the stream. It blocks only while the input's queue is full. */
    const Box box = box_in_frame(i);
    const int* at = box.edges;
    char* luma = frame;
    check_cuda(cudaMemset2DAsync(luma, pitch, BLACK, WIDTH, HEIGHT, stream));
    check_cuda(cudaMemset2DAsync(luma + at[1] * pitch + at[0], pitch, WHITE, at[2] - at[0],
                                 at[3] - at[1], stream));
    check_cuda(
        cudaMemset2DAsync(luma + HEIGHT * pitch, pitch, NO_COLOR, WIDTH, HEIGHT / 2, stream));
    check(fdl_pipeline_set_external_input(pipeline, "frames", batch, (fdl_stream)stream, 0));
  }
  check(fdl_pipeline_end_input(pipeline, "frames"));

  fdl_batch_release(batch);
  check_cuda(cudaStreamSynchronize(stream));
  check_cuda(cudaFree(frame));
  check_cuda(cudaStreamDestroy(stream));
  return NULL;
}

/* It stands for a model, which would run on the GPU: the box around a channel's bright pixels. */
static Box detect(const float* channel) {
  Box box = {{SIDE, SIDE, 0, 0}};
  for (int i = 0; i < SIDE * SIDE; ++i) {
    const int place[2] = {i % SIDE, i / SIDE};
    for (int axis = 0; channel[i] > 0.5F && axis < 2; ++axis) {
      if (place[axis] < box.edges[axis]) box.edges[axis] = place[axis];
      if (place[axis] >= box.edges[axis + 2]) box.edges[axis + 2] = place[axis] + 1;
    }
  }
  return box;
}

/* The x and y of letterbox's scale or offset. Those are in host memory, and need no wait. */
static void get_pair(fdl_outputs* outputs, int index, float pair[2]) {
  fdl_batch* batch = NULL;
  fdl_batch_props props = {.struct_size = sizeof props};
  check(fdl_outputs_get(outputs, index, &batch));
  check(fdl_batch_info(batch, &props));
  for (int axis = 0; axis < 2; ++axis) pair[axis] = ((const float*)props.data)[axis];
  fdl_batch_release(batch);
}

static Box back_in_frame(Box box, fdl_outputs* outputs) {
  float scale[2];
  float offset[2];
  get_pair(outputs, 1, scale);
  get_pair(outputs, 2, offset);
  for (int k = 0; k < 4; ++k) {
    box.edges[k] = (int)(((float)box.edges[k] - offset[k % 2]) / scale[k % 2]);
  }
  return box;
}

/* A pixel of the tensor is three of the frame. */
static int is_near(Box a, Box b) {
  int near = 1;
  for (int k = 0; k < 4; ++k) near &= abs(a.edges[k] - b.edges[k]) <= 3;
  return near;
}

/* Returns how many boxes were the right frame's. */
static int consume(fdl_pipeline* pipeline) {
  cudaStream_t stream = new_stream();
  void* answer = NULL;
  check_cuda(cudaMallocHost(&answer, CHANNEL_BYTES));
  int right = 0;
  for (int i = 0;; ++i) {
    fdl_outputs* outputs = NULL;
    const fdl_status status = fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs);
    if (status == FDL_END) break;
    check(status);

    fdl_batch* tensor = NULL;
    fdl_batch_props props = {.struct_size = sizeof props};
    intptr_t ready = 0;
    check(fdl_outputs_get(outputs, 0, &tensor));
    check(fdl_batch_info(tensor, &props));
    check(fdl_batch_event(tensor, &ready));
    check_cuda(cudaStreamWaitEvent(stream, (cudaEvent_t)ready, 0));

    /* A model would run here, on this stream. */
    check_cuda(cudaMemcpyAsync(answer, props.data, CHANNEL_BYTES, cudaMemcpyDefault, stream));

    /* Who uses the raw event holds the batch until the work is done. After fdl_batch_wait, it
     * could be released at once. */
    check_cuda(cudaStreamSynchronize(stream));
    fdl_batch_release(tensor);
    right += is_near(back_in_frame(detect(answer), outputs), box_in_frame(i));
    fdl_outputs_release(outputs);
  }
  check_cuda(cudaFreeHost(answer));
  check_cuda(cudaStreamDestroy(stream));
  return right;
}

int main(void) {
  if (fdl_gpu_count() == 0) {
    fprintf(stderr, "frame_server needs a GPU\n");
    return NO_GPU_EXIT_CODE;
  }
  fdl_graph* graph = NULL;
  fdl_pipeline* pipeline = NULL;
  check(fdl_graph_from_json(GRAPH, &graph));
  check(fdl_pipeline_create(graph, NULL, &pipeline));
  fdl_graph_release(graph);

  pthread_t producer;
  if (pthread_create(&producer, NULL, produce, pipeline) != 0) return 1;
  const int right = consume(pipeline);
  pthread_join(producer, NULL);
  fdl_pipeline_release(pipeline);

  printf("%d of %d boxes came back right\n", right, FRAMES);
  return right == FRAMES ? 0 : 1;
}
