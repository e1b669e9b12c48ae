#include "base/crc32c.h"

#include <nmmintrin.h>

#include <array>
#include <cstring>

#include "base/avx2.h"

namespace feedline {
namespace {

using Table = std::array<uint32_t, 256>;

constexpr Table kByteTable = [] {
  Table table = {};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc % 2 * 0x82F63B78);
    table[byte] = crc;
  }
  return table;
}();

uint32_t add_bytes(uint32_t crc, std::string_view bytes) {
  for (const char byte : bytes) crc = (crc >> 8) ^ kByteTable[static_cast<uint8_t>(crc ^ byte)];
  return crc;
}

// The instruction takes three cycles and can start one in each, so three lanes are summed at once.
constexpr size_t kLane = 512;

// What a lane of zeros makes of each byte of a checksum. The effect is linear.
using LaneTables = std::array<Table, 4>;

LaneTables make_lane_tables() {
  const std::array<char, kLane> zeros = {};
  LaneTables tables = {};
  for (int bit = 0; bit < 32; ++bit) {
    const uint32_t moved = add_bytes(1U << bit, {zeros.data(), zeros.size()});
    for (int byte = 0; byte < 256; ++byte) {
      if ((byte >> bit % 8) % 2 != 0) tables[bit / 8][byte] ^= moved;
    }
  }
  return tables;
}

uint64_t word_at(std::string_view bytes, size_t offset) {
  uint64_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof(word));
  return word;
}

[[gnu::target("sse4.2")]] uint32_t add_words(uint64_t crc, std::string_view bytes) {
  static const LaneTables tables = make_lane_tables();
  const auto past_a_lane = [](uint64_t sum) {
    return tables[0][sum & 0xFF] ^ tables[1][sum >> 8 & 0xFF] ^ tables[2][sum >> 16 & 0xFF] ^
           tables[3][sum >> 24];
  };
  for (; bytes.size() >= 3 * kLane; bytes.remove_prefix(3 * kLane)) {
    uint64_t second = 0;
    uint64_t third = 0;
    for (size_t i = 0; i < kLane; i += 8) {
      crc = _mm_crc32_u64(crc, word_at(bytes, i));
      second = _mm_crc32_u64(second, word_at(bytes, kLane + i));
      third = _mm_crc32_u64(third, word_at(bytes, 2 * kLane + i));
    }
    crc = past_a_lane(past_a_lane(crc) ^ second) ^ third;
  }
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) crc = _mm_crc32_u64(crc, word_at(bytes, 0));
  return add_bytes(crc, bytes);
}

}  // namespace

// Whatever has AVX2 has the instruction too.
uint32_t crc32c(std::string_view bytes) {
  return ~(has_avx2() ? add_words(~0U, bytes) : add_bytes(~0U, bytes));
}

}  // namespace feedline
