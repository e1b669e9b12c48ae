#include "exec/feed.h"

#include "base/error.h"
#include "data/copy.h"

namespace feedline {
namespace {

// The GPU whose streams read the batch. A CPU pipeline can be fed from one too.
std::shared_ptr<Gpu> reader_of(const Batch& batch, const std::shared_ptr<Gpu>& pipeline_gpu) {
  return pipeline_gpu ? pipeline_gpu : batch.buffer()->gpu();
}

void check_in_place(const Batch& batch) {
  require(!batch.strided(), "the samples are strided, and no_copy needs each to be dense");
  for (int64_t i = 0; i < batch.size(); ++i) {
    require(reinterpret_cast<uintptr_t>(batch.data(i)) % size_of(batch.dtype()) == 0, "sample ", i,
            " is not aligned for ", batch.dtype(), ", which no_copy needs");
  }
}

}  // namespace

bool check_feed(const Batch& batch, const ExternalInput& input, const FeedOptions& options,
                const std::shared_ptr<Gpu>& pipeline_gpu) {
  require(!(options.sync && options.no_copy),
          "FDL_FEED_SYNC and FDL_FEED_NO_COPY contradict each other");
  const bool in_place = options.no_copy || (input.no_copy && !options.sync);
  if (in_place) check_in_place(batch);
  if (batch.kind() == MemoryKind::kPageable) return in_place;

  const Gpu& gpu = *reader_of(batch, pipeline_gpu);
  const int owner = batch.buffer()->gpu()->id();
  require(batch.device() == Device::kCpu || owner == gpu.id(), "the batch is on GPU ", owner,
          ", but the pipeline is on GPU ", gpu.id());
  if (options.stream) check_usable(*options.stream, gpu);
  return in_place;
}

Batch copy_feed(const Batch& batch, const ExternalInput& input, const FeedOptions& options,
                const std::shared_ptr<Gpu>& pipeline_gpu, Traffic& traffic,
                const CancelFlag& cancelled) {
  const bool now = !options.stream || batch.kind() == MemoryKind::kPageable;
  if (now && batch.ready) batch.ready->wait(&cancelled);

  // The lane uploads such a copy, if the input is on the GPU.
  const bool to_gpu = input.device == Device::kGpu;
  if (batch.kind() == MemoryKind::kPageable || (now && batch.device() == Device::kCpu && !to_gpu)) {
    return host_copy_of(batch, input.read_by_gpu ? MemoryKind::kPinned : MemoryKind::kPageable,
                        pipeline_gpu, &traffic);
  }

  // On the caller's own stream, the copy is ordered against the work both before and after it.
  const std::shared_ptr<Gpu> gpu = reader_of(batch, pipeline_gpu);
  Work work(gpu, now ? gpu->blocking_copy_stream() : *options.stream, &traffic);
  Batch copy = copy_of(batch, to_gpu ? MemoryKind::kDevice : MemoryKind::kPinned, work);
  copy.ready = work.finish();
  if (now) {
    copy.ready->wait();
  } else if (options.sync) {
    copy.ready->wait(&cancelled);
  }
  return copy;
}

Batch borrow_feed(Batch batch, const FeedOptions& options,
                  const std::shared_ptr<Gpu>& pipeline_gpu) {
  if (options.stream && batch.kind() != MemoryKind::kPageable) {
    if (batch.ready) batch.ready->order(*options.stream);
    batch.ready = std::make_shared<Event>(reader_of(batch, pipeline_gpu), *options.stream);
  }
  // A feed that is dropped unread must not free memory that its producer is still writing.
  if (batch.ready) batch.buffer()->keep_until(batch.ready);
  return batch;
}

}  // namespace feedline
