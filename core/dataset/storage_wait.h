// Reporting what a reader's remote storage has done during a step.
#pragma once

#include <chrono>

#include "io/store.h"

namespace feedline {

class RunContext;

// Counts its lifetime as a wait for remote storage, and then adds what the store has done to the
// node's statistics and warnings. It does nothing for local files. `read_samples` has one.
class StorageWait {
 public:
  StorageWait(const Store& store, RunContext& context);
  ~StorageWait();
  StorageWait(const StorageWait&) = delete;
  StorageWait& operator=(const StorageWait&) = delete;

 private:
  const FileSystem* files_;  // Null if all is local.
  RunContext& context_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace feedline
