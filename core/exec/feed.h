// Taking a caller's batch into a pipeline, by the rules of docs/streams.md.
#pragma once

#include "device/caller_stream.h"
#include "device/work.h"
#include "graph/external_input.h"

namespace feedline {

struct FeedOptions {
  CallerStream stream;
  bool sync;
  bool no_copy;
  bool last;
};

struct Feed {
  Batch batch;    // Never strided, but maybe not ready, nor on its input's device yet.
  bool in_place;  // Its memory is still the caller's.
  bool last;
};

// Whether the feed is used in place. Throws if it cannot be taken as asked; then nothing changed.
bool check_feed(const Batch& batch, const ExternalInput& input, const FeedOptions& options,
                const std::shared_ptr<Gpu>& pipeline_gpu);

// Copies, or starts to copy, a checked batch.
Batch copy_feed(const Batch& batch, const ExternalInput& input, const FeedOptions& options,
                const std::shared_ptr<Gpu>& pipeline_gpu, Traffic& traffic,
                const CancelFlag& cancelled);

// The checked batch itself, ready once the stream's queued work has run.
Batch borrow_feed(Batch batch, const FeedOptions& options,
                  const std::shared_ptr<Gpu>& pipeline_gpu);

}  // namespace feedline
