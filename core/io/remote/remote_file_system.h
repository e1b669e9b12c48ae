// The FileSystem of s3://, http:// and https:// paths.
#pragma once

#include "io/storage_options.h"

namespace feedline::remote {

// It loads the arrow module, and makes no request.
std::unique_ptr<const FileSystem> make_file_system(const StorageOptions& options);

// Throws, never as a sample's fault, for a URL that is of another kind or has lost its secret.
void check_url(const std::string& url);

}  // namespace feedline::remote
