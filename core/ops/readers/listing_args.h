// The arguments with which a reader is told its files.
#pragma once

#include <optional>

#include "io/listing.h"
#include "io/store.h"
#include "op/schema.h"

namespace feedline {

void require_folder(const Store& store, const std::string& root);

// The arguments `files` and `file_list`, and the rules between them and `file_root`.
std::vector<ArgSpec> listing_args();
void check_listing_args(const GivenArgs& given);

// What `files` or `file_list` names, or nothing if `file_root` is to be searched. Refuses a root
// that is not a folder. See FileList for the last two parameters.
std::optional<Listing> list_named_files(const Store& store, const Args& args,
                                        const NameFilter& typical, bool uses_labels);

}  // namespace feedline
