// A hash that is the same in every release, for telling stored things apart.
#pragma once

#include <cstdint>
#include <string_view>

namespace feedline {

// 64-bit FNV-1a. Texts are ended by their length, so that their boundaries count.
class Fingerprint {
 public:
  void add(int64_t number) {
    for (int shift = 0; shift < 64; shift += 8) add_byte(static_cast<uint8_t>(number >> shift));
  }
  void add(std::string_view text) {
    for (const char letter : text) add_byte(static_cast<uint8_t>(letter));
    add(std::ssize(text));
  }

  uint64_t value() const { return value_; }

 private:
  void add_byte(uint8_t byte) { value_ = (value_ ^ byte) * 0x100000001B3; }

  uint64_t value_ = 0xCBF29CE484222325;
};

}  // namespace feedline
