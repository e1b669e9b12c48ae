/* Text from C: manifests, labels that are written out, and paths as data. */
#include <stdio.h>
#include <string.h>

#include "calls.h"

/* A second of a constant 1000 at 16 kHz, as 16-bit mono. */
static void write_clip(const char* path) {
  enum { FRAMES = 16000, HEADER = 22 };
  static int16_t file[HEADER + FRAMES];
  memcpy(file,
         (char[]){"RIFF\x24\x7d\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x80\x3e\0\0\0\x7d\0\0\2\0\x10\0"
                  "data\0\x7d\0\0"},
         HEADER * sizeof *file);
  for (int i = 0; i < FRAMES; ++i) file[HEADER + i] = 1000;
  write_file(path, file, sizeof file);
}

static void a_manifest_gives_features_and_transcripts(void** state) {
  write_clip(scratch("a.wav"));
  write_text(scratch("m.json"),
             "{\"audio_filepath\": \"a.wav\", \"offset\": 0.75, \"text\": \"one\"}\n"
             "{\"audio_filepath\": \"a.wav\", \"duration\": 0.5, \"text\": \"and two\"}\n");
  fdl_graph* graph = new_graph();
  fdl_value read[2];
  fdl_value outputs[3];
  OK(try_add(graph, "readers.nemo_asr", 0, read, "manifest_filepaths=%s read_sample_rate=0",
             scratch("m.json")));
  OK(try_add(graph, "whisper_features", read[0], outputs, "return_length=1 device=%s",
             device_of(state)));
  outputs[2] = read[1];
  fdl_pipeline* pipeline = build(graph, outputs, 3, "batch_size=2");
  fdl_outputs* step = run(pipeline);
  fdl_batch* features = output(step, 0);
  fdl_batch* lengths = output(step, 1);
  fdl_batch* texts = output(step, 2);
  assert_int_equal(sample_props(features, 1).shape[1], 3000);
  assert_memory_equal(batch_props(lengths).data, ((int32_t[]){25, 50}), 2 * sizeof(int32_t));
  const fdl_sample_props text = sample_props(texts, 1);
  assert_int_equal(text.num_bytes, strlen("and two"));
  assert_memory_equal(text.data, "and two", text.num_bytes);
  fdl_batch_release(features);
  fdl_batch_release(lengths);
  fdl_batch_release(texts);
  fdl_outputs_release(step);
  fdl_pipeline_release(pipeline);
}

static fdl_batch* text_batch(const char* text) {
  const int64_t shape[] = {(int64_t)strlen(text)};
  return wrap(dense_desc(text, FDL_UINT8, 1, 1, shape), NULL);
}

static void a_path_in_json_leads_to_a_label(void** state) {
  (void)state;
  write_text(scratch("a.cls"), "9\n");
  char root[1024];
  snprintf(root, sizeof root, "file_root=%s", scratch(""));
  fdl_batch* path = call("decoders.json", text_batch("{\"f\": \"a.cls\"}"), NULL, "field=f");
  fdl_batch* label = call("decoders.number", call("io.file.read", path, NULL, root), NULL, "");
  assert_int_equal(*(const int32_t*)batch_props(label).data, 9);
  assert_non_null(strstr(sample_props(label, 0).origin, "a.cls"));
  fdl_batch_release(label);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_DEVICES(a_manifest_gives_features_and_transcripts),
      cmocka_unit_test(a_path_in_json_leads_to_a_label),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
