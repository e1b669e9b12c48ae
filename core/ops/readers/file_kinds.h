// Which files of a folder readers.file takes, by their extensions.
#pragma once

#include "io/listing.h"
#include "op/args.h"

namespace feedline {

// The patterns for the argument `kind`. Without it they are the first release's, as another list
// would change the samples of stored graphs.
std::vector<std::string> patterns_of_kind(const Args& args);

// What to take from `file_root`, by `kind`, `file_filters` and `case_sensitive_filter`.
FolderSearch search_for_samples(const Args& args);

// What `kind=images` takes from this folder.
FolderSearch search_for_images(const std::string& root);

}  // namespace feedline
