#include "calls.h"

#include <stdio.h>
#include <stdlib.h>

fdl_op* new_op(const char* name, int count, const char* argument, const char* args) {
  fdl_op* op = NULL;
  fdl_args* parsed = args_of("%s", args);
  OK(fdl_op_create(name, parsed, (const char*[]){NULL, argument}, count, &op));
  fdl_args_release(parsed);
  return op;
}

fdl_status try_call(const char* name, const fdl_batch* input, const fdl_op_context* context,
                    fdl_batch* outputs[2], const char* args) {
  fdl_op* op = new_op(name, input != NULL, NULL, args);
  const fdl_status status = fdl_op_run(op, &input, input != NULL, context, outputs, 2, NULL);
  fdl_op_release(op);
  return status;
}

fdl_batch* call(const char* name, fdl_batch* input, const fdl_op_context* context,
                const char* args) {
  fdl_batch* outputs[2];
  OK(try_call(name, input, context, outputs, args));
  fdl_batch_release(input);
  fdl_batch_release(outputs[1]);
  return outputs[0];
}

fdl_status photo_calls(const char* folder, const char* device, const char* reader_args,
                       const fdl_op_context* context, fdl_batch* outputs[2]) {
  char args[1024];
  snprintf(args, sizeof args, "name=Reader file_root=%s random_shuffle=1 %s", folder, reader_args);
  fdl_status status = try_call("readers.file", NULL, context, outputs, args);
  if (status != FDL_OK) return status;
  fdl_batch* decoded[2];
  snprintf(args, sizeof args, "device=%s", device);
  status = try_call("decoders.image", outputs[0], context, decoded, args);
  fdl_batch_release(outputs[0]);
  if (status != FDL_OK) {
    fdl_batch_release(outputs[1]);
    return status;
  }
  fdl_batch* image = call("random_resized_crop", decoded[0], context, "size=32,32");

  /* Without a pipeline, the caller numbers the random calls. */
  fdl_op_context second = *context;
  second.ordinal = 1;
  fdl_batch* coin = call("random.coin_flip", NULL, &second, "");
  fdl_op* op = new_op("crop_mirror_normalize", 2, "mirror", "mean=120,110,100 std=58.5");
  status = fdl_op_run(op, (const fdl_batch*[]){image, coin}, 2, context, outputs, 1, NULL);
  fdl_op_release(op);
  fdl_batch_release(image);
  fdl_batch_release(coin);
  return status;
}

void assert_same_batches(fdl_batch* a, fdl_batch* b) {
  const fdl_batch_props props = batch_props(a);
  assert_int_equal(props.num_samples, batch_props(b).num_samples);
  assert_int_equal(props.dtype, batch_props(b).dtype);
  assert_int_equal(props.num_bytes, batch_props(b).num_bytes);
  assert_string_equal(props.layout, batch_props(b).layout);
  for (int64_t i = 0; i < props.num_samples; ++i) {
    assert_memory_equal(sample_props(a, i).shape, sample_props(b, i).shape,
                        props.ndim * sizeof(int64_t));
    assert_int_equal(sample_props(a, i).index, sample_props(b, i).index);
  }
  void* data[] = {fetch(a), fetch(b)};
  assert_memory_equal(data[0], data[1], props.num_bytes);
  free(data[0]);
  free(data[1]);
  fdl_batch_release(a);
  fdl_batch_release(b);
}

void assert_same_outputs(fdl_outputs* a, fdl_outputs* b) {
  const fdl_outputs_props x = outputs_props(a);
  const fdl_outputs_props y = outputs_props(b);
  assert_int_equal(x.num_outputs, y.num_outputs);
  assert_int_equal(x.epoch, y.epoch);
  assert_int_equal(x.step, y.step);
  assert_int_equal(x.last_in_epoch, y.last_in_epoch);
  assert_int_equal(x.num_padding, y.num_padding);
  assert_int_equal(x.num_skipped, y.num_skipped);
  for (int64_t i = 0; i < x.num_outputs; ++i) {
    assert_string_equal(x.names[i], y.names[i]);
    assert_same_batches(output(a, i), output(b, i));
  }
  fdl_outputs_release(a);
  fdl_outputs_release(b);
}
