// The only way in which the media module reaches a file.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>

#include "codec/image_header.h"

namespace feedline {

struct MediaBytes {
  int64_t size = 0;
  // The range lies within the file. What it throws reaches the module's caller.
  std::function<void(int64_t offset, void* to, int64_t count)> read;
};

inline MediaBytes media_bytes_of(FileBytes file) {
  return {std::ssize(file), [file](int64_t offset, void* to, int64_t count) {
            std::memcpy(to, file.data() + offset, count);
          }};
}

}  // namespace feedline
