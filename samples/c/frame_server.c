/* A server whose frames are born on the GPU, in pitched memory.
 *
 * One thread draws each frame on its own stream and feeds it; another takes the results on a
 * second stream, by event. No pixel goes through the host, and neither thread waits for the
 * device or for the other's stream. docs/streams.md has the rules.
 */
#include <cuda_runtime_api.h>
#include <pthread.h>

#include "check.h"
#include "feedline.h"

enum { HEIGHT = 1080, WIDTH = 1918, FRAMES = 250, NO_GPU_EXIT_CODE = 77 };

static const char GRAPH[] =
    "{\"format\": \"feedline.graph\", \"version\": 1,"
    " \"options\": {\"batch_size\": 1, \"input_queue_depth\": 4},"
    " \"nodes\": ["
    "  {\"name\": \"frames\", \"op\": \"external_source\", \"args\":"
    "   {\"device\": \"gpu\", \"dtype\": \"uint8\", \"layout\": \"HWC\", \"blocking\": true}},"
    "  {\"name\": \"small\", \"op\": \"resize\", \"inputs\": [\"frames\"],"
    "   \"args\": {\"size\": [360, 640]}},"
    "  {\"name\": \"tensor\", \"op\": \"crop_mirror_normalize\", \"inputs\": [\"small\"]}],"
    " \"outputs\": [{\"value\": \"tensor\"}]}";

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
  check_cuda(cudaMallocPitch(&frame, &pitch, WIDTH * 3, HEIGHT));

  const fdl_batch_desc desc = {.struct_size = sizeof desc,
                               .num_samples = 1,
                               .dtype = FDL_UINT8,
                               .ndim = 3,
                               .device = FDL_DEVICE_GPU,
                               .shapes = (const int64_t[]){HEIGHT, WIDTH, 3},
                               .data = frame,
                               .strides = (const int64_t[]){(int64_t)pitch, 3, 1}};
  fdl_batch* batch = NULL;
  check(fdl_batch_wrap(&desc, FDL_STREAM_NONE, NULL, NULL, &batch));

  for (int i = 0; i < FRAMES; ++i) {
    /* One buffer is enough. The feed reads it after this drawing and before the next, because all
     * three are ordered on the stream. It blocks only while the input's queue is full. */
    check_cuda(cudaMemset2DAsync(frame, pitch, i, WIDTH * 3, HEIGHT, stream));
    check(fdl_pipeline_set_external_input(pipeline, "frames", batch, (fdl_stream)stream, 0));
  }
  check(fdl_pipeline_end_input(pipeline, "frames"));

  fdl_batch_release(batch);
  check_cuda(cudaStreamSynchronize(stream));
  check_cuda(cudaFree(frame));
  check_cuda(cudaStreamDestroy(stream));
  return NULL;
}

/* Returns how many results were the right frame's. */
static int consume(fdl_pipeline* pipeline) {
  cudaStream_t stream = new_stream();
  void* answer = NULL;
  check_cuda(cudaMallocHost(&answer, sizeof(float)));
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

    /* A model would run here. This one answers with the first element. */
    check_cuda(cudaMemcpyAsync(answer, props.data, sizeof(float), cudaMemcpyDefault, stream));

    /* Who uses the raw event holds the batch until the work is done. After fdl_batch_wait, it
     * could be released at once. */
    check_cuda(cudaStreamSynchronize(stream));
    fdl_batch_release(tensor);
    fdl_outputs_release(outputs);
    right += *(float*)answer == (float)i;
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

  printf("%d of %d frames came back right\n", right, FRAMES);
  return right == FRAMES ? 0 : 1;
}
