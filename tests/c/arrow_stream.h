/* A producer of Apache Arrow's C stream interface: an int32 column "n", two rows to a batch. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct ArrowSchema {
  const char *format, *name, *metadata;
  int64_t flags, n_children;
  struct ArrowSchema **children, *dictionary;
  void (*release)(struct ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length, null_count, offset, n_buffers, n_children;
  const void** buffers;
  struct ArrowArray **children, *dictionary;
  void (*release)(struct ArrowArray*);
  void* private_data;
};

typedef struct ArrowArrayStream {
  /* These five are an ArrowArrayStream. */
  int (*get_schema)(struct ArrowArrayStream*, struct ArrowSchema*);
  int (*get_next)(struct ArrowArrayStream*, struct ArrowArray*);
  const char* (*get_last_error)(struct ArrowArrayStream*);
  void (*release)(struct ArrowArrayStream*);
  void* private_data;

  int batches; /* At most 2. */
  int error;   /* What follows them. */
  int given;
  int releases; /* Of batches. */
} NumberStream;

static void release_schema(struct ArrowSchema* schema) { schema->release = NULL; }

static void release_array(struct ArrowArray* array) {
  ++((NumberStream*)array->private_data)->releases;
  array->release = NULL;
}

static int get_schema(NumberStream* stream, struct ArrowSchema* schema) {
  (void)stream;
  static struct ArrowSchema column = {"i", "n"}, *columns = &column;
  *schema = (struct ArrowSchema){"+s", "", NULL, 0, 1, &columns, NULL, release_schema};
  return 0;
}

static int get_next(NumberStream* stream, struct ArrowArray* array) {
  static const int32_t values[] = {10, 11, 12, 13};
  static const void* buffers[] = {NULL, values};
  static struct ArrowArray column = {4, 0, 0, 2, 0, buffers}, *columns = &column;
  array->release = NULL;
  if (stream->given == stream->batches) return stream->error;
  const int64_t offset = 2 * stream->given++;
  *array = (struct ArrowArray){2, 0, offset, 1, 1, buffers, &columns, NULL, release_array, stream};
  return 0;
}

static const char* get_last_error(NumberStream* stream) {
  (void)stream;
  return "no more";
}

static void release_stream(NumberStream* stream) { stream->release = NULL; }

static void* open_number_stream(NumberStream* stream) {
  stream->get_schema = get_schema;
  stream->get_next = get_next;
  stream->get_last_error = get_last_error;
  stream->release = release_stream;
  return stream;
}
