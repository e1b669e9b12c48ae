#include "exec/outputs.h"

#include "data/copy.h"
#include "exec/branch.h"

namespace feedline {

Outputs hand_over(std::vector<Batch> results, BufferSet in_use, Work& work) {
  for (Batch& batch : results) {
    // Never pinned: a framework would upload that asynchronously, unknown to us, and drop it.
    const bool on_gpu = batch.device() == Device::kGpu;
    const MemoryKind kind = on_gpu ? MemoryKind::kDevice : MemoryKind::kPageable;
    if (batch.kind() != kind || !batch.packed() || batch.buffer()->is_reserved() ||
        !in_use.insert(batch.buffer().get()).second) {
      batch = copy_of(batch, kind, work);
    }
  }
  Outputs outputs = {.batches = std::move(results), .done = work.finish()};
  for (Batch& batch : outputs.batches) {
    if (batch.device() == Device::kGpu) batch.ready = outputs.done;
  }
  return outputs;
}

Outputs collect(const Step& step, std::vector<Batch> results, BufferSet in_use,
                NodeEnvironment& env) {
  std::vector<int64_t> kept;
  std::vector<Skipped> skipped;
  kept.reserve(step.samples.size());
  for (int64_t i = 0; i < std::ssize(step.samples); ++i) {
    if (!env.skipped.contains(i)) {
      kept.push_back(i);
    } else if (!step.only_padding) {
      skipped.push_back(env.skipped.at(i));
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    check_complete(results[i], i, kept);
    results[i].mask.reset();
  }
  int64_t padding = 0;
  if (!kept.empty() && step.padded_size > 0) {
    padding = step.padded_size - (step.only_padding ? 0 : std::ssize(kept));
    kept.resize(step.padded_size, int64_t{kept.back()});
  }
  if (!env.skipped.empty() || kept.size() != step.samples.size()) {
    for (Batch& batch : results) batch = batch.select(kept);
  }
  Outputs outputs = hand_over(std::move(results), std::move(in_use), env.work);
  outputs.position = step.position;
  outputs.last_in_epoch = step.last_in_epoch;
  outputs.padding = padding;
  outputs.skipped = std::move(skipped);
  outputs.places = std::move(kept);
  return outputs;
}

}  // namespace feedline
