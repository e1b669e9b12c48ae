// Finds where the files in a tar archive lie, through libarchive.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "ops/readers/input_file.h"

namespace feedline {

struct Extent {
  int64_t offset = 0;  // 0 if there is none: a header always comes first.
  int64_t size = 0;

  explicit operator bool() const { return offset != 0; }
};

// Calls `visit` with the name and the content's place of each regular file, and of each hard link
// to one, in order. It reads only the headers. Fails with kBadData for a compressed, damaged or
// truncated archive.
void for_each_tar_member(const InputFile& file,
                         const std::function<void(std::string_view, Extent)>& visit);

}  // namespace feedline
