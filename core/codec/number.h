// Numbers that are written as text, and storing them without loss.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "data/dtype.h"

namespace feedline {

// It holds every int64, uint64 and double exactly.
using ExactNumber = long double;

// Without a byte order mark, and without the zero bytes that end or pad it.
std::string_view without_marks(std::string_view text);

// A decimal number, `true`, `false`, `nan` or `inf`, with any white space around it.
std::optional<ExactNumber> find_number(std::string_view text);

// The same, but it fails with kBadData and shows the text.
ExactNumber parse_number(std::string_view text);

// Writes one element. Fails with kBadData if more than a float's rounding would be lost.
void store_number(ExactNumber number, DType dtype, std::byte* to);

}  // namespace feedline
