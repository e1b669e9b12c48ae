// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <cstddef>
#include <string_view>

#include "data/dtype.h"
#include "data/shape.h"

namespace feedline::npy {

// The preamble, and the longest description that NumPy itself reads.
constexpr int64_t kMostHeaderBytes = 12 + 10'000;

struct Header {
  DType dtype = DType::kUint8;
  Shape shape;
  bool big_endian = false;
  bool fortran_order = false;
  int64_t data_offset = 0;

  int64_t data_bytes() const { return shape.volume() * size_of(dtype); }
};

// `start` is the file's first kMostHeaderBytes, or all of a shorter file. Fails with kBadData, also
// if the file is too short for its array.
Header parse_header(std::string_view start, int64_t file_size);

// Copies an array that is in Fortran's order.
void to_row_major(const Header& header, const std::byte* from, std::byte* to);

// In place: the machine's byte order, and only 0 and 1 for bool.
void to_native_values(const Header& header, std::byte* data);

}  // namespace feedline::npy
