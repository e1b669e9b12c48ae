/* Epochs, shuffling, shards, last batches, and samples that cannot be read. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "photos.h"

enum { MOST = 128 };

/* Delivers only labels. File i is in class i. */
static fdl_pipeline* labels_of(int files, const char* reader_args, const char* options) {
  for (int i = 0; i < files; ++i) write_text(scratch("set%d/%03d/x.jpg", files, i), "x");
  fdl_graph* graph = new_graph();
  fdl_value outputs[2];
  OK(try_add(graph, "readers.file", 0, outputs, "file_root=%s %s", scratch("set%d", files),
             reader_args));
  return build(graph, &outputs[1], 1, "%s", options);
}

typedef struct {
  int64_t number;
  int steps;
  int sizes[MOST];
  int padding;
  int count;
  int32_t labels[MOST]; /* Without the padding. */
} Epoch;

static Epoch next_epoch(fdl_pipeline* pipeline) {
  Epoch epoch = {.number = pipeline_props(pipeline).epoch};
  for (int last = 0; !last; ++epoch.steps) {
    assert_int_equal(pipeline_props(pipeline).step, epoch.steps);
    fdl_outputs* outputs = run(pipeline);
    const fdl_outputs_props props = outputs_props(outputs);
    assert_int_equal(props.epoch, epoch.number);
    assert_int_equal(props.step, epoch.steps);
    fdl_batch* labels = output(outputs, 0);
    epoch.sizes[epoch.steps] = (int)batch_props(labels).num_samples;
    epoch.padding += (int)props.num_padding;
    for (int i = 0; i < epoch.sizes[epoch.steps] - props.num_padding; ++i) {
      epoch.labels[epoch.count] = *(int32_t*)sample_props(labels, i).data;
      assert_int_equal(sample_props(labels, i).index, epoch.labels[epoch.count++]);
    }
    last = (int)props.last_in_epoch;
    fdl_batch_release(labels);
    fdl_outputs_release(outputs);
  }
  assert_int_equal(epoch.steps, pipeline_props(pipeline).num_steps);
  assert_int_equal(epoch.count, pipeline_props(pipeline).shard_samples);
  return epoch;
}

static Epoch first_epoch(fdl_pipeline* pipeline) {
  const Epoch epoch = next_epoch(pipeline);
  fdl_pipeline_release(pipeline);
  return epoch;
}

static void the_last_batch_is_short_dropped_or_padded(void** state) {
  (void)state;
  Epoch epoch = first_epoch(labels_of(42, "", "batch_size=16"));
  assert_memory_equal(epoch.sizes, ((int[]){16, 16, 10, 0}), 4 * sizeof(int));
  for (int i = 0; i < 42; ++i) assert_int_equal(epoch.labels[i], i);

  epoch = first_epoch(labels_of(42, "", "batch_size=16 last_batch=drop"));
  assert_memory_equal(epoch.sizes, ((int[]){16, 16, 0}), 3 * sizeof(int));

  epoch = first_epoch(labels_of(42, "pad_last_batch=1", "batch_size=16"));
  assert_memory_equal(epoch.sizes, ((int[]){16, 16, 16, 0}), 4 * sizeof(int));
  assert_int_equal(epoch.padding, 6);
}

static void every_epoch_is_a_new_permutation(void** state) {
  (void)state;
  fdl_pipeline* pipeline = labels_of(100, "random_shuffle=1", "batch_size=32");
  assert_int_equal(pipeline_props(pipeline).num_classes, 100);
  assert_string_equal(pipeline_props(pipeline).class_names[42], "042");
  Epoch before = {0};
  for (int number = 0; number < 10; ++number) {
    const Epoch epoch = next_epoch(pipeline);
    assert_int_equal(epoch.number, number);
    assert_int_equal(epoch.steps, 4);
    int seen[100] = {0};
    for (int i = 0; i < 100; ++i) assert_int_equal(seen[epoch.labels[i]]++, 0);
    assert_memory_not_equal(epoch.labels, before.labels, sizeof epoch.labels);
    before = epoch;
  }

  fdl_outputs_release(run(pipeline));
  OK(fdl_pipeline_set_epoch(pipeline, 9));
  assert_memory_equal(first_epoch(pipeline).labels, before.labels, sizeof before.labels);
}

static void the_seeds_decide_the_order(void** state) {
  (void)state;
  const Epoch one = first_epoch(labels_of(12, "random_shuffle=1", "batch_size=5 seed=1"));
  const Epoch two = first_epoch(labels_of(12, "random_shuffle=1", "batch_size=5 seed=2"));
  const Epoch own = first_epoch(
      labels_of(12, "shuffle_after_epoch=1 shuffle_after_epoch_seed=1", "batch_size=3 seed=2"));
  assert_memory_not_equal(one.labels, two.labels, sizeof one.labels);
  assert_memory_equal(one.labels, own.labels, sizeof one.labels);
}

static void shards_are_disjoint_and_complete_whatever_the_ranks_seeds(void** state) {
  (void)state;
  for (int pad = 0; pad < 2; ++pad) {
    int seen[35] = {0};
    for (int rank = 0; rank < 8; ++rank) {
      char args[64];
      char options[64];
      snprintf(args, sizeof args, "random_shuffle=1 num_shards=8 shard_id=%d", rank);
      snprintf(options, sizeof options, "batch_size=2 seed=%d last_batch=%s", rank,
               pad ? "pad" : "partial");
      const Epoch epoch = first_epoch(labels_of(35, args, options));
      assert_int_equal(epoch.steps, 3);
      assert_int_equal(epoch.sizes[2], pad ? 2 : rank < 3);
      for (int i = 0; i < epoch.count; ++i) ++seen[epoch.labels[i]];
    }
    for (int i = 0; i < 35; ++i) assert_int_equal(seen[i], 1);
  }
}

static void weights_draw_with_replacement(void** state) {
  (void)state;
  fdl_pipeline* pipeline = labels_of(4, "weights=0,1,3,0", "batch_size=4");
  int seen[4] = {0};
  for (int number = 0; number < 1000; ++number) {
    const Epoch epoch = next_epoch(pipeline);
    for (int i = 0; i < 4; ++i) ++seen[epoch.labels[i]];
  }
  assert_int_equal(seen[0] + seen[3], 0);
  assert_true(abs(seen[1] - 1000) < 120); /* Four standard deviations. */
  fdl_pipeline_release(pipeline);
}

static void readers_must_agree_on_length_and_order(void** state) {
  (void)state;
  fdl_graph* graph = new_graph();
  const fdl_value outputs[] = {add(graph, "readers.file", 0, "name=A files=a,b"),
                               add(graph, "readers.file", 0, "name=B files=c,d")};
  OK(fdl_graph_set_outputs(graph, outputs, NULL, 2));
  fdl_pipeline* pipeline = NULL;
  GIVES(FDL_ERROR_INVALID_ARGUMENT, "'B': it has 1 samples, but readers.file 'A' has 2",
        try_create(graph, &pipeline, "batch_size=1 B.files=c"));
  GIVES(FDL_ERROR_INVALID_ARGUMENT, "share one order",
        try_create(graph, &pipeline, "batch_size=1 B.random_shuffle=1"));
  OK(try_create(graph, &pipeline, "batch_size=1 A.seed=1 B.seed=2"));
  fdl_pipeline_release(pipeline);
  fdl_graph_release(graph);
}

#define IN_ORDER "batch_size=4 Reader.random_shuffle=0 "

/* Of twelve photos, 1 is empty, 2 is cut short and 9 cannot be opened. */
static const char* damaged_photos(void) {
  const char* folder = make_photos(12);
  write_text(photo_path(folder, 1), "");
  assert_int_equal(truncate(photo_path(folder, 2), 1200), 0);
  assert_int_equal(remove(photo_path(folder, 9)), 0);
  assert_int_equal(symlink("nowhere", photo_path(folder, 9)), 0);
  return folder;
}

static void a_bad_file_fails_only_its_iteration(void** state) {
  fdl_pipeline* pipeline = photo_pipeline(damaged_photos(), device_of(state), IN_ORDER);
  fdl_outputs* outputs = NULL;
  for (int epoch = 0; epoch < 2; ++epoch) {
    GIVES(FDL_ERROR_BAD_DATA, "001/1.jpg): the file is empty",
          fdl_pipeline_run(pipeline, -1, &outputs));
    assert_non_null(strstr(fdl_last_error(), "decoders.image#1: sample 1 ("));
    outputs = run(pipeline);
    assert_int_equal(outputs_props(outputs).step, 1);
    fdl_outputs_release(outputs);
    GIVES(FDL_ERROR_NOT_FOUND, "009/9.jpg): cannot read the file",
          fdl_pipeline_run(pipeline, -1, &outputs));
  }
  assert_int_equal(statistic(pipeline, "failed_iterations"), 4);
  fdl_pipeline_release(pipeline);
}

static void skipping_leaves_the_other_samples_as_they_were(void** state) {
  enum { BYTES = 3 * 32 * 32 * 4 };
  static const int32_t KEPT[3][4] = {{0, 3, 3, 3}, {4, 5, 6, 7}, {8, 10, 11, 11}};
  static const int SKIPPED[3] = {2, 0, 1};
  for (int pad = 0; pad < 2; ++pad) {
    fdl_pipeline* clean = photo_pipeline(make_photos(12), device_of(state), IN_ORDER);
    fdl_pipeline* damaged =
        photo_pipeline(damaged_photos(), device_of(state),
                       pad ? IN_ORDER "on_error=skip last_batch=pad" : IN_ORDER "on_error=skip");
    for (int step = 0; step < 3; ++step) {
      fdl_outputs* outputs = run(damaged);
      fdl_batch* batches[] = {output(outputs, 0), output(outputs, 1), run_one(clean)};
      const int count = pad ? 4 : 4 - SKIPPED[step];
      assert_int_equal(outputs_props(outputs).num_skipped, SKIPPED[step]);
      assert_int_equal(outputs_props(outputs).num_padding, pad ? SKIPPED[step] : 0);
      assert_int_equal(batch_props(batches[0]).num_bytes, count * BYTES);
      assert_int_equal(batch_props(batches[1]).num_samples, count);
      assert_memory_equal(batch_props(batches[1]).data, KEPT[step], count * sizeof(int32_t));

      char* found = fetch(batches[0]);
      char* expected = fetch(batches[2]);
      for (int i = 0; i < count; ++i) {
        assert_memory_equal(found + i * BYTES, expected + KEPT[step][i] % 4 * BYTES, BYTES);
        assert_string_equal(sample_props(batches[0], i).origin, sample_props(batches[1], i).origin);
      }
      if (step == 0) {
        fdl_skipped_props skipped = {.struct_size = sizeof skipped};
        OK(fdl_outputs_skipped(outputs, 1, &skipped));
        assert_int_equal(skipped.index, 2);
        assert_int_equal(skipped.status, FDL_ERROR_BAD_DATA);
        assert_non_null(strstr(skipped.message, skipped.origin));
      }
      free(found);
      free(expected);
      for (int i = 0; i < 3; ++i) fdl_batch_release(batches[i]);
      fdl_outputs_release(outputs);
    }
    fdl_pipeline_release(clean);
    fdl_pipeline_release(damaged);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_last_batch_is_short_dropped_or_padded),
      cmocka_unit_test(every_epoch_is_a_new_permutation),
      cmocka_unit_test(the_seeds_decide_the_order),
      cmocka_unit_test(shards_are_disjoint_and_complete_whatever_the_ranks_seeds),
      cmocka_unit_test(weights_draw_with_replacement),
      cmocka_unit_test(readers_must_agree_on_length_and_order),
      ON_BOTH_DEVICES(a_bad_file_fails_only_its_iteration),
      ON_BOTH_DEVICES(skipping_leaves_the_other_samples_as_they_were),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
