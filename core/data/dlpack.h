// Batches from and to DLPack tensors, versioned or not.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "data/batch.h"
#include "device/callbacks.h"
#include "device/caller_stream.h"

namespace feedline {

struct ImportOptions {
  bool versioned;
  bool samples;  // Each tensor is a sample; otherwise the one tensor's first axis counts them.
  std::string layout;
  CallerStream stream;
};

// The tensors' deleters run once the loan has been accepted and the batch has gone.
std::pair<Batch, std::shared_ptr<Loan>> from_dlpack(std::span<void* const> tensors,
                                                    const ImportOptions& options);

struct ExportOptions {
  std::optional<int64_t> sample;  // Or all of them, stacked.
  bool versioned;
  CallerStream stream;
  bool stream_outlives;  // The tensor's deleter may record an event on it.
  bool ordered;          // Wait for the data.
};

void* to_dlpack(const Batch& batch, const ExportOptions& options);

}  // namespace feedline
