/* The native half of Cuda.java: the C tests' stand-in for a caller's own CUDA code. */
#include <jni.h>

#include "gpu_support.h"

#define UNUSED __attribute__((unused))
#define EXPORT(type, name, ...) \
  JNIEXPORT type JNICALL Java_Cuda_##name(UNUSED JNIEnv* env, UNUSED jclass self, ##__VA_ARGS__)

static void check(JNIEnv* env, cudaError_t error) {
  if (error == cudaSuccess) return;
  const jclass type = (*env)->FindClass(env, "java/lang/AssertionError");
  if (type != NULL) (*env)->ThrowNew(env, type, cudaGetErrorString(error));
}

EXPORT(void, prepare) { gpu_prepare(); }
EXPORT(jlong, newStream) { return (jlong)gpu_new_stream(); }
EXPORT(jboolean, isBusy, jlong stream) { return gpu_is_busy((cudaStream_t)stream) != 0; }
EXPORT(jlong, wrongWords) { return gpu_wrong_words(); }
EXPORT(jlong, bytesUsed) { return gpu_bytes_used(); }
EXPORT(void, delay, jlong stream, jint ms) { gpu_delay((cudaStream_t)stream, ms); }
EXPORT(void, free, jlong address) { check(env, cudaFree((void*)address)); }

EXPORT(void, destroyStream, jlong stream) { check(env, cudaStreamDestroy((cudaStream_t)stream)); }

EXPORT(void, fill, jlong stream, jlong words, jlong count, jint value) {
  gpu_fill((cudaStream_t)stream, (void*)words, count, value);
}

EXPORT(void, expect, jlong stream, jlong words, jlong count, jint value) {
  gpu_expect((cudaStream_t)stream, (void*)words, count, value);
}

EXPORT(void, waitEvent, jlong stream, jlong event) {
  check(env, cudaStreamWaitEvent((cudaStream_t)stream, (cudaEvent_t)event, 0));
}

EXPORT(jlong, malloc, jlong bytes) {
  void* address = NULL;
  check(env, cudaMalloc(&address, bytes));
  return (jlong)address;
}
