/* Video from C: a clip of a file, with its times. */
#include <string.h>

#include "calls.h"

#define TAG(text) ((text)[0] | (text)[1] << 8 | (text)[2] << 16 | (text)[3] << 24)

/* An AVI file of raw pixels, at 10 frames a second. Frame k is one pixel, whose red is 40 k. */
static void write_video(const char* path) {
  enum { FRAMES = 5, HEADER = 40 };
  /* clang-format off */
  int32_t words[HEADER + 3 * FRAMES] = {
      TAG("RIFF"), sizeof words - 8, TAG("AVI "), TAG("LIST"), 128, TAG("hdrl"),
      TAG("LIST"), 116, TAG("strl"),
      TAG("strh"), 56, TAG("vids"), 0, 0, 0, 0, 1, 10, 0, FRAMES, 0, 0, 0, 0, 0,
      TAG("strf"), 40, 40, 1, 1, 1 | 32 << 16, 0, 0, 0, 0, 0, 0,
      TAG("LIST"), 4 + 12 * FRAMES, TAG("movi")};
  /* clang-format on */
  for (int k = 0; k < FRAMES; ++k) {
    memcpy(&words[HEADER + 3 * k], (int32_t[]){TAG("00db"), 4, 40 * k << 16}, 3 * sizeof *words);
  }
  write_file(path, words, sizeof words);
}

static void a_reader_gives_a_clip_and_its_times(void** state) {
  (void)state;
  write_video(scratch("a.avi"));
  fdl_graph* graph = new_graph();
  fdl_value read[2];
  OK(try_add(graph, "readers.video", 0, read,
             "filenames=%s num_frames=2 stride=2 sampling=center enable_timestamps=1",
             scratch("a.avi")));
  fdl_pipeline* pipeline = build(graph, read, 2, "batch_size=1");
  fdl_outputs* step = run(pipeline);
  fdl_batch* clips = output(step, 0);
  fdl_batch* times = output(step, 1);
  assert_string_equal(batch_props(clips).layout, "FHWC");
  assert_memory_equal(batch_props(clips).data, ((uint8_t[]){40, 0, 0, 120, 0, 0}), 6);
  assert_memory_equal(batch_props(times).data, ((float[]){0.1F, 0.3F}), 2 * sizeof(float));
  fdl_batch_release(clips);
  fdl_batch_release(times);
  fdl_outputs_release(step);
  fdl_pipeline_release(pipeline);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_reader_gives_a_clip_and_its_times)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
