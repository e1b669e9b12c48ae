/* sample.lines. It holds the whole file in memory; a reader of larger data would keep an index. */
#include "lines.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
static const char SCHEMA[] = FDL_JSON({
  "name": "sample.lines",
  "doc": "Reads the lines of a text file. One with a zero byte in it is a bad sample.",
  "outputs": [{"name": "text", "doc": "The line without its ending: uint8 of rank 1."},
              {"name": "numbers", "doc": "Its number, from 1: an int64 scalar."}],
  "args": [{"name": "path", "type": "string", "doc": "The file.", "required": true, "path": true}]
});
// clang-format on

typedef struct {
  char* text;
  size_t size;
  size_t* starts; /* Where each line starts, and where one after the last would. */
} Lines;

static void close_lines(void* data) {
  Lines* lines = data;
  free(lines->text);
  free(lines->starts);
  free(lines);
}

/* Returns an errno value, or 0. The text then ends with a line feed, unless it is empty. */
static int read_text(const char* path, Lines* lines) {
  FILE* file = fopen(path, "rb");
  if (file == NULL) return errno;
  int error = 0;
  for (size_t room = 4096; error == 0 && !feof(file); room *= 2) {
    char* larger = realloc(lines->text, room + 1);
    if (larger != NULL) {
      lines->text = larger;
      lines->size += fread(larger + lines->size, 1, room - lines->size, file);
    }
    if (larger == NULL || ferror(file)) error = errno;
  }
  fclose(file);
  if (error == 0 && lines->size > 0 && lines->text[lines->size - 1] != '\n') {
    lines->text[lines->size++] = '\n';
  }
  return error;
}

/* Counts the lines and hashes them, so that a checkpoint can tell this text from another. */
static int find_lines(Lines* lines, fdl_data_set* set) {
  for (size_t k = 0; k < lines->size; ++k) {
    set->num_samples += lines->text[k] == '\n';
    set->fingerprint = (set->fingerprint ^ (uint8_t)lines->text[k]) * 0x100000001B3;
  }
  size_t* next = lines->starts = malloc((size_t)(set->num_samples + 1) * sizeof *next);
  if (next == NULL) return ENOMEM;
  const int has_byte_order_mark = lines->size >= 3 && memcmp(lines->text, "\xEF\xBB\xBF", 3) == 0;
  *next++ = has_byte_order_mark ? 3 : 0;
  for (size_t k = 0; k < lines->size; ++k) {
    if (lines->text[k] == '\n') *next++ = k + 1;
  }
  return 0;
}

static void open_lines(fdl_env* env, fdl_data_set* set) {
  const char* path = fdl_env_string(env, "path");
  Lines* lines = set->data = calloc(1, sizeof *lines);
  int error = lines != NULL ? read_text(path, lines) : ENOMEM;
  if (error == 0) error = find_lines(lines, set);
  if (error == 0) return;
  const fdl_status status = error == ENOENT   ? FDL_ERROR_NOT_FOUND
                            : error == ENOMEM ? FDL_ERROR_OUT_OF_MEMORY
                                              : FDL_ERROR_IO;
  fdl_env_fail(env, status, "cannot read '%s': %s", path, strerror(error));
}

static int32_t name_line(const void* data, int64_t index, char* name, int32_t capacity) {
  (void)data;
  return snprintf(name, (size_t)capacity, "line %lld", (long long)index + 1);
}

static const char* line_at(const Lines* lines, int64_t index, int64_t* length) {
  const char* line = lines->text + lines->starts[index];
  *length = (int64_t)(lines->starts[index + 1] - lines->starts[index]) - 1;
  if (*length > 0 && line[*length - 1] == '\r') --*length;
  return line;
}

static void read_lines(fdl_env* env) {
  const int64_t count = env->num_samples;
  int64_t* lengths = fdl_env_scratch(env, count * (int64_t)sizeof *lengths, FDL_DEVICE_CPU);
  for (int64_t i = 0; i < count; ++i) {
    if (!fdl_env_is_live(env, i)) continue;
    const char* line = line_at(env->data_set, env->indices[i], &lengths[i]);
    if (memchr(line, 0, (size_t)lengths[i]) != NULL) {
      fdl_env_fail_sample(env, i, FDL_SAMPLE_BAD, "it has a zero byte, so it is not text");
    }
  }
  const fdl_batch_view* text = fdl_env_output(env, 0, FDL_UINT8, 1, NULL, lengths, count);
  const fdl_batch_view* numbers = fdl_env_output(env, 1, FDL_INT64, 0, NULL, NULL, 0);
  for (int64_t i = 0; i < count; ++i) {
    if (!fdl_env_is_live(env, i)) continue;
    const char* line = line_at(env->data_set, env->indices[i], &lengths[i]);
    memcpy(text->samples[i].data, line, (size_t)lengths[i]);
    *(int64_t*)numbers->samples[i].data = env->indices[i] + 1;
  }
}

void add_lines(fdl_env* env) {
  const fdl_reader_def def = {.struct_size = sizeof def,
                              .schema = SCHEMA,
                              .open = open_lines,
                              .read = read_lines,
                              .close = close_lines,
                              .name_sample = name_line};
  fdl_env_add_reader(env, &def);
}
