// CRC-32C, Castagnoli's checksum. It is ours because the processor does all but a few lines of it.
#pragma once

#include <cstdint>
#include <string_view>

namespace feedline {

uint32_t crc32c(std::string_view bytes);

}  // namespace feedline
