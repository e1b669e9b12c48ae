// How remote storage is reached. See op/storage_args.cc for the meaning of each member.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/file_system.h"

namespace feedline {

// An empty text means that it was not given.
struct StorageOptions {
  std::string endpoint_url;
  std::string region;
  std::string profile;
  bool anonymous = false;
  std::string token_variable;
  std::string disk_cache;
  int64_t disk_cache_bytes = 0;
  double retry_seconds = 0;
  double timeout_seconds = 0;
  int max_requests = 1;
};

// It takes local paths and URLs alike, and counts as remote from its first URL on.
std::shared_ptr<const FileSystem> any_file_system(StorageOptions options);

}  // namespace feedline
