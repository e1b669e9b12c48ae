#include "exec/inputs/feed.h"

#include "base/error.h"
#include "data/copy.h"
#include "device/reclaimer.h"

namespace feedline {
namespace {

void check_in_place(const Batch& batch) {
  require(!batch.strided(), "the samples are strided, and no_copy needs each to be dense");
  const std::optional<int64_t> sample = first_misaligned(batch);
  require(!sample, "sample ", sample.value_or(0), " is not aligned for ", batch.dtype(),
          ", which no_copy needs");
}

}  // namespace

std::optional<int64_t> first_misaligned(const Batch& batch) {
  for (int64_t i = 0; i < batch.size(); ++i) {
    if (reinterpret_cast<uintptr_t>(batch.data(i)) % size_of(batch.dtype()) != 0) return i;
  }
  return std::nullopt;
}

Intake::Intake(Batch batch, std::shared_ptr<const ExternalInput> input, const FeedOptions& options,
               const std::shared_ptr<Gpu>& pipeline_gpu)
    : batch_(std::move(batch)),
      input_(std::move(input)),
      options_(options),
      gpu_(pipeline_gpu),
      in_place_(!input_->repeats_last && (options.no_copy || (input_->no_copy && !options.sync))) {
  require(!(options.sync && options.no_copy),
          "FDL_FEED_SYNC and FDL_FEED_NO_COPY contradict each other");
  // With nothing to read, it does not matter which GPU it was said to be on.
  if (batch_.total_bytes() == 0) {
    batch_ = Batch::allocate(batch_.type(), batch_.shapes(), MemoryKind::kPageable, nullptr);
  }
  if (in_place_) check_in_place(batch_);
  if (batch_.kind() == MemoryKind::kPageable) return;

  const std::shared_ptr<Gpu>& owner = batch_.buffer()->gpu();
  const bool pinned = batch_.kind() == MemoryKind::kPinned;
  const std::shared_ptr<Gpu> of_producer =
      pinned && options.stream ? gpu_of_stream(*options.stream, (gpu_ ? gpu_ : owner)->id())
                               : owner;
  if (!gpu_) Reclaimer::instance().linger(gpu_ = of_producer);
  if (pinned) {
    if (options.stream && of_producer != gpu_) other_gpu_ = of_producer;
    return;
  }
  require(owner == gpu_, "the batch is on GPU ", owner->id(), ", but the pipeline is on GPU ",
          gpu_->id());
  if (options.stream) check_usable(*options.stream, *gpu_);
}

Feed Intake::take(Traffic& traffic, const CancelFlag& cancelled) && {
  return {input_, in_place_ ? borrow() : copy(traffic, cancelled), in_place_, options_.last};
}

Batch Intake::copy(Traffic& traffic, const CancelFlag& cancelled) const {
  const bool pageable = batch_.kind() == MemoryKind::kPageable;
  const bool now = !options_.stream || pageable || other_gpu_;
  if (other_gpu_) Event(other_gpu_, *options_.stream).wait(&cancelled);
  if (now && batch_.ready) batch_.ready->wait(&cancelled);

  // The lane uploads such a copy, if the input is on the GPU.
  const bool to_gpu = input_->device == Device::kGpu;
  if (pageable || (now && batch_.device() == Device::kCpu && !to_gpu)) {
    return host_copy_of(batch_, input_->read_by_gpu ? MemoryKind::kPinned : MemoryKind::kPageable,
                        gpu_, &traffic);
  }

  // On the caller's own stream, the copy is ordered against the work both before and after it.
  Work work(gpu_, now ? gpu_->blocking_copy_stream() : *options_.stream, &traffic);
  Batch copy = copy_of(batch_, to_gpu ? MemoryKind::kDevice : MemoryKind::kPinned, work);
  copy.ready = work.finish();
  if (now) copy.ready->wait();
  return copy;
}

Batch Intake::borrow() {
  if (options_.stream && batch_.kind() != MemoryKind::kPageable) {
    const std::shared_ptr<Gpu>& gpu = other_gpu_ ? other_gpu_ : gpu_;
    if (batch_.ready) batch_.ready->order(*gpu, *options_.stream);
    batch_.ready = std::make_shared<Event>(gpu, *options_.stream);
  }
  // A feed that is dropped unread must not free memory that its producer is still writing.
  if (batch_.ready) batch_.buffer()->keep_until(batch_.ready);
  return std::move(batch_);
}

}  // namespace feedline
