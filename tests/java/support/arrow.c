/* The native half of NumberStream.java. */
#include <jni.h>

#include "arrow_stream.h"

static NumberStream numbers;

JNIEXPORT jlong JNICALL Java_NumberStream_open(JNIEnv* env, jclass self, jint error) {
  (void)env, (void)self;
  numbers = (NumberStream){.batches = 2, .error = error};
  return (jlong)open_number_stream(&numbers);
}

JNIEXPORT jint JNICALL Java_NumberStream_releases(JNIEnv* env, jclass self) {
  (void)env, (void)self;
  return numbers.releases;
}
