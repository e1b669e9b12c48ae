/* DLPack's corners, with hand-made tensors. tests/python/test_frameworks.py has real ones.
 */
#include <dlpack/dlpack.h>
#include <stdlib.h>

#include "races.h"

static const fdl_stream NONE = FDL_STREAM_NONE;
static int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
static int deletions;

static void count_deletion(DLManagedTensor* tensor) {
  (void)tensor;
  ++deletions;
}

static DLManagedTensor tensor_of(int32_t ndim, int64_t* shape, int64_t* strides) {
  deletions = 0;
  return (DLManagedTensor){
      .dl_tensor = {numbers, {kDLCPU, 0}, ndim, {kDLInt, 32, 1}, shape, strides, 0},
      .deleter = count_deletion};
}

static fdl_status import(DLManagedTensor* tensor, fdl_batch** batch) {
  return fdl_batch_from_dlpack((void*[]){tensor}, 1, NULL, NONE, 0, batch);
}

static void import_honours_offset_and_strides(void** state) {
  (void)state;
  DLManagedTensor tensor = tensor_of(3, (int64_t[]){2, 1, 2}, (int64_t[]){1, INT64_MAX, 6});
  tensor.dl_tensor.byte_offset = 8;
  fdl_batch* batch = NULL;
  OK(import(&tensor, &batch));
  int32_t* found = fetch(batch);
  assert_memory_equal(found, ((int32_t[]){2, 8, 3, 9}), 16);
  free(found);

  void* exported = NULL;
  OK(fdl_batch_to_dlpack(batch, FDL_ALL_SAMPLES, NONE, FDL_DLPACK_VERSIONED, &exported));
  fdl_batch_release(batch);
  DLManagedTensorVersioned* again = exported;
  assert_int_equal(again->version.major, 1);
  assert_ptr_equal(again->dl_tensor.data, numbers + 2);
  assert_int_equal(again->dl_tensor.strides[0], 1);
  assert_int_equal(again->dl_tensor.strides[2], 6);
  assert_int_equal(deletions, 0);
  again->deleter(again);
  fdl_batch_release(NULL);
  assert_int_equal(deletions, 1);
}

static void null_strides_mean_dense_and_an_empty_tensor_needs_no_pointer(void** state) {
  (void)state;
  DLManagedTensor tensor = tensor_of(2, (int64_t[]){3, 4}, NULL);
  fdl_batch* batch = NULL;
  OK(import(&tensor, &batch));
  assert_ptr_equal(sample_props(batch, 2).data, numbers + 8);
  assert_ptr_equal(batch_props(batch).data, numbers);
  fdl_batch_release(batch);

  tensor = tensor_of(2, (int64_t[]){3, 0}, NULL);
  tensor.dl_tensor.data = NULL;
  OK(import(&tensor, &batch));
  assert_int_equal(batch_props(batch).num_samples, 3);
  fdl_batch_release(batch);
  assert_int_equal(deletions, 1);
}

static void ragged_samples_cross_one_by_one(void** state) {
  (void)state;
  DLManagedTensor tensors[] = {tensor_of(2, (int64_t[]){2, 3}, NULL),
                               tensor_of(2, (int64_t[]){4, 3}, NULL)};
  fdl_batch* batch = NULL;
  void* exported = NULL;
  OK(fdl_batch_from_dlpack((void*[]){&tensors[0], &tensors[1]}, 2, "HW", NONE, FDL_DLPACK_SAMPLES,
                           &batch));
  GIVES(INVALID, "sample 0 is (2, 3) and sample 1 is (4, 3); export them one by one, or pad",
        fdl_batch_to_dlpack(batch, FDL_ALL_SAMPLES, NONE, 0, &exported));
  GIVES(INVALID, "no sample 2", fdl_batch_to_dlpack(batch, 2, NONE, 0, &exported));
  OK(fdl_batch_to_dlpack(batch, 1, NONE, 0, &exported));
  DLManagedTensor* second = exported;
  assert_int_equal(second->dl_tensor.shape[0], 4);
  second->deleter(second);
  fdl_batch_release(batch);
  assert_int_equal(deletions, 2);
}

static void a_refused_tensor_stays_with_its_owner(void** state) {
  (void)state;
  fdl_batch* batch = NULL;
  DLManagedTensor tensor = tensor_of(0, NULL, NULL);
  GIVES(INVALID, "rank 0", import(&tensor, &batch));
  tensor = tensor_of(1, (int64_t[]){2}, NULL);
  GIVES(INVALID, "layout 'HW'",
        fdl_batch_from_dlpack((void*[]){&tensor}, 1, "HW", NONE, 0, &batch));
  tensor.dl_tensor.device.device_type = kDLCUDA;
  GIVES(INVALID, "declared as device memory", import(&tensor, &batch));
  tensor.dl_tensor.device.device_type = kDLROCM;
  GIVES(INVALID, "neither the CPU nor CUDA", import(&tensor, &batch));
  tensor.dl_tensor.dtype.code = kDLComplex;
  GIVES(FDL_ERROR_WRONG_TYPE, "not supported", import(&tensor, &batch));
  DLManagedTensorVersioned future = {.version = {2, 0}};
  GIVES(INVALID, "version 2",
        fdl_batch_from_dlpack((void*[]){&future}, 1, NULL, NONE, FDL_DLPACK_VERSIONED, &batch));
  assert_int_equal(deletions, 0);
}

static void free_on_gpu(DLManagedTensor* tensor) {
  deallocate(DEVICE, tensor->dl_tensor.data);
  free(tensor);
  ++deletions;
}

static void large_gpu_tensors_are_each_deleted_once(void** state) {
  (void)state;
  int64_t shape[] = {1, 125000000};
  Rig rig = new_rig("gpu", DEVICE, WORDS);
  deletions = 0;
  for (int i = 0; i < 100; ++i) {
    DLManagedTensor* tensor = malloc(sizeof *tensor);
    *tensor = (DLManagedTensor){
        .dl_tensor = {allocate(DEVICE, shape[1]), {kDLCUDA, 0}, 2, {kDLInt, 32, 1}, shape, NULL, 0},
        .deleter = free_on_gpu};
    fdl_batch* batch = NULL;
    OK(import(tensor, &batch));
    OK(fdl_pipeline_set_external_input(rig.pipeline, "x", batch, (fdl_stream)rig.stream,
                                       i % 2 ? FDL_FEED_NO_COPY : 0));
    fdl_batch_release(batch);
    batch = run_one(rig.pipeline);
    OK(fdl_batch_wait(batch, NONE));
    fdl_batch_release(batch);
    assert_int_equal(deletions, i + 1);
    assert_int_equal(statistic(rig.pipeline, "device_in_use"), 0);
  }
  free_rig(&rig);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(import_honours_offset_and_strides),
      cmocka_unit_test(null_strides_mean_dense_and_an_empty_tensor_needs_no_pointer),
      cmocka_unit_test(ragged_samples_cross_one_by_one),
      cmocka_unit_test(a_refused_tensor_stays_with_its_owner),
      cmocka_unit_test(large_gpu_tensors_are_each_deleted_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
