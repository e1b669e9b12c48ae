// How a reader gets the Store for its paths, whether those are local or remote.
#pragma once

#include "dataset/storage_wait.h"
#include "io/patterns.h"
#include "io/store.h"
#include "op/storage_args.h"

namespace feedline {

// The reader's schema must have `storage_args`.
Store open_store(const Args& args);

// What these paths, patterns and folders stand for; see expand_paths.
Expanded find_files(const Store& store, const std::vector<std::string>& patterns,
                    const NameFilter& in_folders);

}  // namespace feedline
