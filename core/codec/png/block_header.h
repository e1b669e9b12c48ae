// The header of a deflate block, which may describe the block's own Huffman codes.
#pragma once

#include <cstdint>

#include "codec/png/bit_reader.h"

namespace feedline::png {

// A block starts with a bit that marks the last one, and two bits of this.
enum class BlockType : uint8_t { kStored, kFixed, kDynamic, kInvalid };
inline constexpr uint32_t kBlockTypeBits = 3;

inline constexpr uint32_t kEndOfBlock = 256;
inline constexpr uint32_t kLongestCode = 15;

// The lengths of a dynamic block's codes are written in a third code, which comes first.
class DynamicHeader {
 public:
  static constexpr uint32_t kLongestLengthCode = 7;

  // The reader stands after the block's type, and is left before the lengths.
  FDL_INLINE explicit DynamicHeader(BitReader& reader) {
    constexpr uint32_t kOrder[] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                   11, 4,  12, 3, 13, 2, 14, 1, 15};
    literal_count_ = 257 + reader.take(5);
    distance_count_ = 1 + reader.take(5);
    const uint32_t given = 4 + reader.take(4);
    FDL_UNROLL
    for (uint32_t i = 0; i < 19; ++i) {
      const uint32_t length = reader.take(i < given ? 3 : 0);
      FDL_UNROLL
      for (uint32_t bit = 0; bit < 3; ++bit) planes_[bit] |= (length >> bit & 1) << kOrder[i];
      filled_ += share_of(length);
    }
  }

  // How much of the third code a symbol of this length takes, of kFull in all.
  static constexpr uint32_t kFull = 1 << kLongestLengthCode;
  static FDL_INLINE uint32_t share_of(uint32_t length) { return (kFull >> length) % kFull; }

  FDL_INLINE uint32_t literal_count() const { return literal_count_; }

  // Whether zlib would accept what has been read. The functions below need that.
  FDL_INLINE bool is_valid() const {
    return literal_count_ <= 286 && distance_count_ <= 30 && filled_ == kFull;
  }

  // The symbol that `bits` start with << 3 | the length of its code.
  FDL_INLINE uint32_t decode(uint32_t bits) const {
    uint32_t rank = 0;
    FDL_UNROLL
    for (uint32_t length = 1; length <= kLongestLengthCode; ++length) {
      uint32_t symbols = ~0U;
      FDL_UNROLL
      for (uint32_t bit = 0; bit < 3; ++bit) {
        symbols &= (length >> bit & 1) != 0 ? planes_[bit] : ~planes_[bit];
      }
      rank = 2 * rank + (bits >> (length - 1) & 1);
      if (rank < count_set_bits(symbols)) {
        FDL_NO_UNROLL
        for (; rank != 0; --rank) symbols &= symbols - 1;
        return lowest_set_bit(symbols) << 3 | length;
      }
      rank -= count_set_bits(symbols);
    }
    return 0;  // Not reached, as the code is complete.
  }

  // Calls put(symbol, length) for each symbol that has a code, with the distances numbered after
  // the literals. `decode_symbol` gives what `decode` would. False for damage, or if `put` is.
  template <class Decode, class Put>
  FDL_INLINE bool read_lengths(BitReader& reader, Decode decode_symbol, Put put) const {
    constexpr uint32_t kRepeat = 16;
    constexpr uint32_t kFewZeros = 17;
    const uint32_t total = literal_count_ + distance_count_;
    uint32_t length = 0;
    for (uint32_t symbol = 0; symbol < total;) {
      const uint32_t entry = decode_symbol(reader.peek());
      const uint32_t item = entry >> 3;
      reader.skip(entry & 7);
      uint32_t end = symbol + 1;
      if (item < kRepeat) {
        length = item;
      } else if (item == kRepeat) {
        if (symbol == 0) return false;
        end = symbol + 3 + reader.take(2);
      } else {
        length = 0;
        end = symbol + (item == kFewZeros ? 3 + reader.take(3) : 11 + reader.take(7));
      }
      if (end > total) return false;
      FDL_NO_UNROLL
      for (; length != 0 && symbol < end; ++symbol) {
        if (!put(symbol, length)) return false;
      }
      symbol = end;
    }
    return true;
  }

 private:
  uint32_t literal_count_;
  uint32_t distance_count_;
  uint32_t planes_[3] = {};  // Bit s of plane p is bit p of the length of symbol s.
  uint32_t filled_ = 0;
};

}  // namespace feedline::png
