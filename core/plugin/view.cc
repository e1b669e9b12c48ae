#include "plugin/view.h"

#include <algorithm>

namespace feedline::plugin {

View::View(const Batch& batch, const RunContext& context)
    : fdl_batch_view{.struct_size = sizeof(fdl_batch_view),
                     .dtype = static_cast<fdl_dtype>(batch.dtype()),
                     .element_size = size_of(batch.dtype()),
                     .ndim = batch.rank(),
                     .device = static_cast<fdl_device>(batch.device()),
                     .data = batch.packed() ? batch.packed_data() : nullptr},
      layout_(batch.layout()),
      samples_(batch.size()) {
  layout = layout_.c_str();
  samples = samples_.data();
  for (int64_t i = 0; i < batch.size(); ++i) {
    samples_[i].data = batch.data(i);
    samples_[i].num_elements = batch.elements(i);
    std::ranges::copy(batch.shape(i), samples_[i].shape);
    num_elements += batch.elements(i);
    if (context.failed(i)) hide(i);
    max_elements = std::max(max_elements, samples_[i].num_elements);
  }
}

void View::hide(int64_t sample) noexcept {
  if (samples_[sample].num_elements != 0) data = nullptr;  // It leaves a gap.
  num_elements -= samples_[sample].num_elements;
  samples_[sample] = {};
}

const fdl_batch_view* View::nothing() noexcept {
  static fdl_sample_view empty[kMaxBatchSize];  // Not const, so that it takes no room in the file.
  static const fdl_batch_view view = {.struct_size = sizeof(fdl_batch_view),
                                      .dtype = FDL_UINT8,
                                      .element_size = 1,
                                      .device = FDL_DEVICE_CPU,
                                      .layout = "",
                                      .samples = empty};
  return &view;
}

}  // namespace feedline::plugin
