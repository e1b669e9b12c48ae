// How a reader gets the Store for its paths, whether those are local or remote.
#pragma once

#include <chrono>

#include "io/patterns.h"
#include "io/store.h"
#include "op/storage_args.h"

namespace feedline {

class RunContext;

// The reader's schema must have `storage_args`.
Store open_store(const Args& args);

// What these paths, patterns and folders stand for; see expand_paths.
Expanded find_files(const Store& store, const std::vector<std::string>& patterns,
                 const NameFilter& in_folders);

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
