// A File whose bytes have been read already.
#pragma once

#include "io/file_system.h"

namespace feedline {

// The version's size is replaced by that of the bytes.
std::unique_ptr<File> file_in_memory(std::string bytes, FileVersion version = {});

// All of a local or remote file, which then holds nothing open.
std::unique_ptr<File> read_into_memory(const FileSystem& files, const std::string& path);

}  // namespace feedline
