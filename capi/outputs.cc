#include "handles.h"

using namespace feedline;
using namespace feedline::capi;

fdl_status fdl_outputs_info(const fdl_outputs* outputs, fdl_outputs_props* props) {
  return guarded([&] {
    const auto handle = resolve(outputs);
    const Outputs& o = handle->outputs;
    write_props(props, {.num_outputs = std::ssize(o.batches),
                        .names = handle->names->data(),
                        .epoch = o.position.epoch,
                        .step = o.position.step,
                        .last_in_epoch = o.last_in_epoch ? 1 : 0,
                        .num_padding = o.padding,
                        .num_skipped = std::ssize(o.skipped),
                        .tag = o.tag,
                        .num_places = std::ssize(o.places),
                        .places = o.places.data()});
  });
}

fdl_status fdl_outputs_get(const fdl_outputs* outputs, int64_t index, fdl_batch** batch) {
  return guarded([&] {
    fdl_batch*& made = result(batch, "batch");
    const auto handle = resolve(outputs);
    check_index(index, std::ssize(handle->outputs.batches), "output");
    made = make_handle<fdl_batch>(handle->outputs.batches[index]);
  });
}

fdl_status fdl_outputs_skipped(const fdl_outputs* outputs, int64_t index,
                               fdl_skipped_props* props) {
  return guarded([&] {
    const auto handle = resolve(outputs);
    check_index(index, std::ssize(handle->outputs.skipped), "skipped sample");
    const Skipped& skipped = handle->outputs.skipped[index];
    write_props(props, {.origin = skipped.origin.name.c_str(),
                        .index = skipped.origin.index,
                        .message = skipped.cause.what(),
                        .status = static_cast<int64_t>(skipped.cause.status()),
                        .place = skipped.slot});
  });
}

void fdl_outputs_release(fdl_outputs* outputs) {
  guarded([&] { take(outputs); });
}
