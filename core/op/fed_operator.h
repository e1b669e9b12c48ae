// Operators that are fed by name, as `external_source` is, and make several steps of one feed.
#pragma once

#include <vector>

#include "base/cancel.h"
#include "data/batch.h"
#include "op/schema.h"

namespace feedline {

// The operator's code finds its step's batch under this name, in RunContext::per_sample.
constexpr const char* kFedPart = "fed part";

// Gives a batch for each step, of 1 to `batch_size` samples. It runs on the thread that feeds, and
// `fed` is ready, in host memory.
using SplitFeed = std::vector<Batch> (*)(const Batch& fed, const Args& args, int64_t batch_size,
                                         const CancelFlag& cancelled);

// In place of a Registration.
struct FedRegistration {
  FedRegistration(const Schema& schema, SplitFeed split);
};

// Null for any other operator.
SplitFeed feed_splitter_of(const Schema& schema);

}  // namespace feedline
