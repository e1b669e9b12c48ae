/* Record files through the ABI: features as text, and a stream that is shared and resumed. */
#include <stdlib.h>
#include <string.h>

#include "support.h"

enum { SHARDS = 6, EACH = 10 };

static void put_checksum(const uint8_t* bytes, size_t size, uint8_t* to) {
  uint32_t crc = ~0U;
  for (size_t i = 0; i < 8 * size; ++i) {
    crc = crc >> 1 ^ ((crc ^ bytes[i / 8] >> i % 8) & 1) * 0x82F63B78U;
  }
  crc = (~crc >> 15 | ~crc << 17) + 0xA282EAD8U;
  memcpy(to, &crc, sizeof crc);
}

/* Record i has one feature, "n", with the value i. */
static void write_shards(void) {
  static const uint8_t example[] = {10, 12, 10, 10, 10, 1, 'n', 18, 5, 26, 3, 10, 1, 0};
  for (int shard = 0; shard < SHARDS; ++shard) {
    uint8_t frames[EACH][12 + sizeof example + 4] = {{0}};
    for (int i = 0; i < EACH; ++i) {
      uint8_t* record = frames[i] + 12;
      frames[i][0] = sizeof example;
      put_checksum(frames[i], 8, frames[i] + 8);
      memcpy(record, example, sizeof example);
      record[sizeof example - 1] = (uint8_t)(shard * EACH + i);
      put_checksum(record, sizeof example, record + sizeof example);
    }
    write_file(scratch("set/%d.tfrecord", shard), frames, sizeof frames);
  }
}

static fdl_pipeline* reader(const char* args) {
  fdl_graph* graph = new_graph();
  const fdl_value numbers =
      add(graph, "readers.tfrecord", 0, "path=%s features=n:int64[] %s", scratch("set"), args);
  return build(graph, &numbers, 1, "batch_size=5");
}

static void take(fdl_pipeline* pipeline, int64_t numbers[5]) {
  fdl_batch* batch = run_one(pipeline);
  assert_int_equal(batch_props(batch).num_samples, 5);
  void* values = fetch(batch);
  memcpy(numbers, values, 5 * sizeof numbers[0]);
  free(values);
  fdl_batch_release(batch);
}

static void an_indexed_set_is_read_in_order(void** state) {
  (void)state;
  fdl_pipeline* pipeline = reader("");
  for (int64_t first = 0; first < SHARDS * EACH; first += 5) {
    int64_t numbers[5];
    take(pipeline, numbers);
    for (int i = 0; i < 5; ++i) assert_int_equal(numbers[i], first + i);
  }
  fdl_pipeline_release(pipeline);
}

/* A new pipeline takes over at each step, while the old one is still reading ahead. */
static void two_ranks_that_resume_at_every_step_stream_each_sample_once(void** state) {
  (void)state;
#define STREAM "stream=1 samples_per_shard=10 random_shuffle=1 shuffle_window=6 interleave=2 "
  const char* ranks[] = {STREAM "num_shards=2 shard_id=0", STREAM "num_shards=2 shard_id=1"};
  int seen[SHARDS * EACH] = {0};
  for (int rank = 0; rank < 2; ++rank) {
    fdl_pipeline* pipeline = reader(ranks[rank]);
    for (int step = 0; step < SHARDS * EACH / 10; ++step) {
      int64_t numbers[5];
      take(pipeline, numbers);
      for (int i = 0; i < 5; ++i) ++seen[numbers[i]];
      fdl_pipeline* next = reader(ranks[rank]);
      const char* checkpoint = NULL;
      OK(fdl_pipeline_checkpoint(pipeline, &checkpoint));
      OK(fdl_pipeline_restore(next, checkpoint));
      fdl_pipeline_release(pipeline);
      pipeline = next;
    }
    fdl_pipeline_release(pipeline);
  }
  for (int i = 0; i < SHARDS * EACH; ++i) assert_int_equal(seen[i], 1);
}

int main(void) {
  write_shards();
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_indexed_set_is_read_in_order),
      cmocka_unit_test(two_ranks_that_resume_at_every_step_stream_each_sample_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
