/* Video from C: a clip of a file, with its times. */
#include "calls.h"
#include "photos.h"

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
