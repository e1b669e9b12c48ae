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
  bool no_wait;
};

// What a step that was fed in one call carries along. 0 is none.
struct Marks {
  int64_t tag = 0;     // The program's own.
  int64_t ticket = 0;  // Only who holds it can collect the step.
};

struct Feed {
  std::shared_ptr<const ExternalInput> input;
  Batch batch;    // Never strided, but maybe not ready, nor on its input's device yet.
  bool in_place;  // Its memory is still the caller's, or is kept for later steps.
  bool last;
  // The program did not ask which step it is for, as one that can feed a step again does.
  bool by_hand = true;
  Marks marks = {};
};

// The first sample that is not aligned for its type.
std::optional<int64_t> first_misaligned(const Batch& batch);

// A batch on its way into a queue.
class Intake {
 public:
  // Throws if the batch cannot be taken as asked. It has not been touched then.
  Intake(Batch batch, std::shared_ptr<const ExternalInput> input, const FeedOptions& options,
         const std::shared_ptr<Gpu>& pipeline_gpu);

  // Copies the batch, starts to, or borrows it. Waiting under `sync` is left to the caller.
  Feed take(Traffic& traffic, const CancelFlag& cancelled) &&;

 private:
  Batch copy(Traffic& traffic, const CancelFlag& cancelled) const;
  Batch borrow();

  Batch batch_;
  std::shared_ptr<const ExternalInput> input_;
  const FeedOptions& options_;
  // Set if the memory is pinned and the caller's stream is of another GPU than the pipeline.
  std::shared_ptr<Gpu> other_gpu_;
  std::shared_ptr<Gpu> gpu_;  // Whose streams read it. A CPU pipeline can be fed from one too.
  bool in_place_;
};

}  // namespace feedline
