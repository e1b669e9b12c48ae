/* The JNI calls behind swig/java_typemaps.i. Only the generated wrapper includes this. */
#pragma once

#include <jni.h>
#include <stdlib.h>
#include <string.h>

#include "feedline.h"

#define WORDS(type) ((jsize)(sizeof(type) / sizeof(jlong)))

static JavaVM* java;
static jclass thread_class;
static jmethodID current_thread;
static jmethodID thread_is_interrupted;

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM* vm, void* reserved) {
  (void)reserved;
  java = vm;
  JNIEnv* env = NULL;
  if ((*vm)->GetEnv(vm, (void**)&env, JNI_VERSION_10) != JNI_OK) return JNI_ERR;
  const jclass type = (*env)->FindClass(env, "java/lang/Thread");
  if (type == NULL) return JNI_ERR;
  current_thread = (*env)->GetStaticMethodID(env, type, "currentThread", "()Ljava/lang/Thread;");
  if (current_thread == NULL) return JNI_ERR;
  thread_is_interrupted = (*env)->GetMethodID(env, type, "isInterrupted", "()Z");
  if (thread_is_interrupted == NULL) return JNI_ERR;
  thread_class = (*env)->NewGlobalRef(env, type);
  return thread_class != NULL ? JNI_VERSION_10 : JNI_ERR;
}

/* An fdl_interrupt_fn, whose context is the JNIEnv of the call that is waiting. If Java cannot
 * answer now, as with a full stack, the wait goes on and asks again. */
static int32_t is_interrupted(void* context) {
  JNIEnv* env = context;
  jboolean interrupted = JNI_FALSE;
  const jobject thread = (*env)->CallStaticObjectMethod(env, thread_class, current_thread);
  if (!(*env)->ExceptionCheck(env)) {
    interrupted = (*env)->CallBooleanMethod(env, thread, thread_is_interrupted);
    (*env)->DeleteLocalRef(env, thread);
  }
  if (!(*env)->ExceptionCheck(env)) return interrupted;
  (*env)->ExceptionClear(env);
  return 0;
}

static void throw_out_of_memory(JNIEnv* env, const char* message) {
  const jclass type = (*env)->FindClass(env, "java/lang/OutOfMemoryError");
  if (type != NULL) (*env)->ThrowNew(env, type, message);
}

/* Like the functions after it, it returns NULL with an exception pending. */
static jbyteArray new_bytes(JNIEnv* env, const void* data, int64_t size) {
  if (size > INT32_MAX) {
    throw_out_of_memory(env, "the result is too large for an array");
    return NULL;
  }
  const jbyteArray bytes = (*env)->NewByteArray(env, (jsize)size);
  if (bytes != NULL) (*env)->SetByteArrayRegion(env, bytes, 0, (jsize)size, data);
  return bytes;
}

static jbyteArray text_bytes(JNIEnv* env, const char* text) {
  return new_bytes(env, text, text != NULL ? (int64_t)strlen(text) : 0);
}

static jlongArray new_longs(JNIEnv* env, const void* data, jsize count) {
  const jlongArray longs = (*env)->NewLongArray(env, count);
  if (longs != NULL) (*env)->SetLongArrayRegion(env, longs, 0, count, data);
  return longs;
}

/* Turns strings that lie back to back, each with its zero, into one block for free(). */
static char** split_texts(JNIEnv* env, jbyteArray packed) {
  const size_t size = (*env)->GetArrayLength(env, packed);
  jbyte* bytes = (*env)->GetByteArrayElements(env, packed, NULL);
  if (bytes == NULL) return NULL;
  size_t count = 0;
  for (size_t i = 0; i < size; ++i) count += bytes[i] == 0;
  char** list = (char**)malloc(count * sizeof(char*) + size + 1);
  if (list == NULL) {
    throw_out_of_memory(env, "no memory for a list of strings");
  } else {
    char* text = memcpy((void*)(list + count), bytes, size);
    for (size_t i = 0; i < count; ++i, text += strlen(text) + 1) list[i] = text;
  }
  (*env)->ReleaseByteArrayElements(env, packed, bytes, JNI_ABORT);
  return list;
}

static void store(JNIEnv* env, jobjectArray holder, jobject value) {
  if (value != NULL) (*env)->SetObjectArrayElement(env, holder, 0, value);
}

/* The class is looked up each time, as a lasting reference would keep its loader alive. */
static void throw_status(JNIEnv* env, fdl_status status) {
  const jbyteArray message = text_bytes(env, fdl_last_error());
  if (message == NULL) return;
  const jclass type = (*env)->FindClass(env, "io/feedline/FeedlineException");
  if (type == NULL) return;
  const jmethodID constructor = (*env)->GetMethodID(env, type, "<init>", "(I[B)V");
  if (constructor == NULL) return;
  const jobject exception = (*env)->NewObject(env, type, constructor, status, message);
  if (!(*env)->ExceptionCheck(env)) (*env)->Throw(env, exception);
}

/* An fdl_release_fn. Its thread is Java's, unless native code in the process calls the library. */
static void run_and_forget(void* runnable) {
  JNIEnv* env = NULL;
  const int foreign = (*java)->GetEnv(java, (void**)&env, JNI_VERSION_10) != JNI_OK;
  if (foreign && (*java)->AttachCurrentThreadAsDaemon(java, (void**)&env, NULL) != JNI_OK) return;
  const jclass type = (*env)->GetObjectClass(env, runnable);
  const jmethodID run = (*env)->GetMethodID(env, type, "run", "()V");
  if (run != NULL) (*env)->CallVoidMethod(env, runnable, run);
  /* Batch.java has reported what it could. */
  (*env)->ExceptionClear(env);
  (*env)->DeleteLocalRef(env, type);
  (*env)->DeleteGlobalRef(env, runnable);
  if (foreign) (*java)->DetachCurrentThread(java);
}
