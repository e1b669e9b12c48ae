// Finds where the files in a tar archive lie, through libarchive.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "io/file_system.h"

namespace feedline {

struct Extent {
  int64_t offset = 0;  // 0 if there is none: a header always comes first.
  int64_t size = 0;

  explicit operator bool() const { return offset != 0; }
  bool operator==(const Extent&) const = default;
};

// Calls `visit` with the name and the content's place of each regular file and each link, in order.
// A link has no place, unless it is a hard link to a file before it. Only the headers are read.
// Fails with kBadData for a compressed, damaged or truncated archive.
void for_each_tar_member(const File& file, int64_t file_size,
                         const std::function<void(std::string_view, Extent)>& visit);

}  // namespace feedline
