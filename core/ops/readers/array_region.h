// Reading a box out of a .npy file, and little else of it.
#pragma once

#include "codec/npy.h"
#include "io/file_system.h"

namespace feedline {

// It has a value for each axis of the array, and may reach outside that.
struct ArrayRegion {
  Shape start;
  Shape extents;
};

// Writes the region in row-major order and with the machine's values. `fill` has the bits of what
// lies outside the array.
void read_region(const File& file, const npy::Header& header, const ArrayRegion& region,
                 uint64_t fill, std::byte* to);

}  // namespace feedline
