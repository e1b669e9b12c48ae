// The two Huffman codes of a deflate block, as a thread block builds them in shared memory.
#pragma once

#include <cstdint>

#include "codec/png/block_header.h"
#include "codec/png/job.h"

namespace feedline::png {

// What a code means. Zero stands for a code that is longer than the table's index.
struct CodeEntry {
  static constexpr uint32_t kMatch = 32;
  static constexpr uint32_t kStop = 64;  // The end of the block, or an invalid code.
  static constexpr uint32_t kInvalid = 128;

  static FDL_INLINE CodeEntry of(uint32_t length, uint32_t extra_bits, uint32_t flags,
                                 uint32_t base) {
    return {(length + extra_bits) | flags | length << 8 | base << 16};
  }
  static FDL_INLINE CodeEntry invalid() { return {kStop | kInvalid}; }

  FDL_INLINE uint32_t bit_count() const { return packed & 31; }  // With the extra bits.
  FDL_INLINE uint32_t base() const { return packed >> 16; }
  FDL_INLINE bool has(uint32_t flag) const { return (packed & flag) != 0; }

  // `bits` start with the code.
  FDL_INLINE uint32_t value(uint32_t bits) const {
    return base() + ((bits & ~(~0U << bit_count())) >> (packed >> 8 & 15));
  }

  uint32_t packed;
};

struct LiteralsAndLengths {
  static constexpr uint32_t kSymbols = kLiteralSymbols;
  static constexpr uint32_t kTableBits = 11;

  static FDL_INLINE CodeEntry entry(uint32_t symbol, uint32_t length) {
    if (symbol < kEndOfBlock) return CodeEntry::of(length, 0, 0, symbol);
    if (symbol == kEndOfBlock) return CodeEntry::of(length, 0, CodeEntry::kStop, 0);
    const uint32_t i = symbol - kEndOfBlock - 1;
    if (i > 28) return CodeEntry::invalid();
    if (i < 8 || i == 28) return CodeEntry::of(length, 0, CodeEntry::kMatch, i < 8 ? 3 + i : 258);
    const uint32_t extra_bits = i / 4 - 1;
    return CodeEntry::of(length, extra_bits, CodeEntry::kMatch, 3 + ((4 + i % 4) << extra_bits));
  }
};

struct Distances {
  static constexpr uint32_t kSymbols = kDistanceSymbols;
  static constexpr uint32_t kTableBits = 9;

  static FDL_INLINE CodeEntry entry(uint32_t symbol, uint32_t length) {
    if (symbol > 29) return CodeEntry::invalid();
    if (symbol < 4) return CodeEntry::of(length, 0, CodeEntry::kMatch, 1 + symbol);
    const uint32_t extra_bits = symbol / 2 - 1;
    return CodeEntry::of(length, extra_bits, CodeEntry::kMatch,
                         1 + ((2 + symbol % 2) << extra_bits));
  }
};

template <class Alphabet>
class Code {
 public:
  FDL_INLINE CodeEntry look_up(uint32_t bits) const {
    const CodeEntry entry = table_[bits % kTableSize];
    if (entry.packed != 0) return entry;
    return search<kTableBits + 1, kLongestCode>(bits, CodeEntry::invalid());
  }

  // Each of the five steps below is one thread's share of a phase.
  FDL_INLINE void group_symbols(const uint8_t* lengths, uint32_t thread) {
    if (thread >= kLongestCode * kGroups) return;
    const uint32_t length = 1 + thread % kLongestCode;
    const uint32_t group = thread / kLongestCode;
    uint32_t members = 0;
    FDL_UNROLL
    for (uint32_t i = 0; i < 32; ++i) members |= lengths[32 * group + i] == length ? 1U << i : 0;
    members_[length][group] = members;
  }

  FDL_INLINE void count_symbols(uint32_t length) {
    if (length == 0 || length > kLongestCode) return;
    uint32_t count = 0;
    FDL_UNROLL
    for (uint32_t group = 0; group < kGroups; ++group) {
      count += count_set_bits(members_[length][group]);
    }
    counts_[length] = count;
  }

  FDL_INLINE void assign_codes(uint32_t length) {
    if (length == 0 || length > kLongestCode) return;
    uint32_t code = 0;
    uint32_t shorter = 0;
    for (uint32_t i = 1; i < length; ++i) {
      code = 2 * (code + counts_[i]);
      shorter += counts_[i];
    }
    firsts_[length] = shorter;
    offsets_[length] = shorter - code;
    limits_[length] = (code + counts_[length]) << (kLongestCode - length);
  }

  // As for zlib: the code is complete, or has no symbol, or has a single one of one bit.
  FDL_INLINE bool is_valid() const {
    constexpr uint32_t kFull = 1 << kLongestCode;
    const uint32_t filled = limits_[kLongestCode];
    return filled == kFull || (filled < kFull && filled == limits_[1]);
  }

  FDL_INLINE void sort_symbols(const uint8_t* lengths, uint32_t thread, uint32_t threads) {
    for (uint32_t symbol = thread; symbol < Alphabet::kSymbols; symbol += threads) {
      const uint32_t length = lengths[symbol];
      if (length == 0) continue;
      const uint32_t* members = members_[length];
      uint32_t rank = count_set_bits(members[symbol / 32] & ~(~0U << symbol % 32));
      for (uint32_t group = 0; group < symbol / 32; ++group) rank += count_set_bits(members[group]);
      sorted_[firsts_[length] + rank] = Alphabet::entry(symbol, length);
    }
  }

  FDL_INLINE void fill_table(uint32_t thread, uint32_t threads) {
    for (uint32_t i = thread; i < kTableSize; i += threads)
      table_[i] = search<1, kTableBits>(i, {});
  }

 private:
  static constexpr uint32_t kTableBits = Alphabet::kTableBits;
  static constexpr uint32_t kTableSize = 1 << kTableBits;
  static constexpr uint32_t kGroups = Alphabet::kSymbols / 32;

  // For bits that are known to start with no code below kShortest.
  template <uint32_t kShortest, uint32_t kLongest>
  FDL_INLINE CodeEntry search(uint32_t bits, CodeEntry if_longer) const {
    const uint32_t code = reverse_bits(bits) >> (32 - kLongestCode);
    uint32_t length = kShortest;
    FDL_UNROLL
    for (uint32_t i = kShortest; i <= kLongest; ++i) length += code >= limits_[i] ? 1 : 0;
    if (length > kLongest) return if_longer;
    return sorted_[offsets_[length] + (code >> (kLongestCode - length))];
  }

  CodeEntry table_[kTableSize];
  CodeEntry sorted_[Alphabet::kSymbols];  // In the order of their codes.

  // For each length:
  uint32_t limits_[kLongestCode + 1];            // the first longer code, filled to 15 bits,
  uint32_t offsets_[kLongestCode + 1];           // what leads from a code to its place in sorted_,
  uint32_t firsts_[kLongestCode + 1];            // the first such place,
  uint32_t counts_[kLongestCode + 1];            // how many symbols have it,
  uint32_t members_[kLongestCode + 1][kGroups];  // and a bit for each of those.
};

// A literal, a match or a stop, as the flags of `entry` say.
struct Token {
  CodeEntry entry;
  uint32_t bytes;
  uint32_t value;  // The literal, or the match's distance.
};

struct Codes {
  // For the whole block, after a phase that has set `lengths`. Whether zlib would accept those.
  template <class Block>
  FDL_INLINE bool build() {
    static_assert(Block::kThreads >= 256);
    const uint8_t* distance_lengths = lengths.of + kLiteralSymbols;
    // The last warp has no work for the literals in the first steps. Other threads wrap around.
    constexpr uint32_t kLastWarp = Block::kThreads - 32;
    Block::phase([&](uint32_t thread) {
      literals.group_symbols(lengths.of, thread);
      distances.group_symbols(distance_lengths, thread - kLastWarp);
    });
    Block::phase([&](uint32_t thread) {
      literals.count_symbols(thread);
      distances.count_symbols(thread - kLastWarp);
    });
    Block::phase([&](uint32_t thread) {
      literals.assign_codes(thread);
      distances.assign_codes(thread - kLastWarp);
    });
    if (!literals.is_valid() || !distances.is_valid() || lengths.of[kEndOfBlock] == 0) return false;
    Block::phase([&](uint32_t thread) {
      literals.sort_symbols(lengths.of, thread, Block::kThreads);
      distances.sort_symbols(distance_lengths, thread, Block::kThreads);
    });
    Block::phase([&](uint32_t thread) {
      literals.fill_table(thread, Block::kThreads);
      distances.fill_table(thread, Block::kThreads);
    });
    return true;
  }

  FDL_INLINE Token read(BitReader& reader) const {
    const uint32_t bits = reader.peek();
    const CodeEntry first = literals.look_up(bits);
    reader.skip(first.bit_count());
    if (!first.has(CodeEntry::kMatch)) return {first, 1, first.base()};
    const uint32_t distance_bits = reader.peek();
    const CodeEntry second = distances.look_up(distance_bits);
    reader.skip(second.bit_count());
    return {second, first.value(bits), second.value(distance_bits)};
  }

  CodeLengths lengths;
  Code<LiteralsAndLengths> literals;
  Code<Distances> distances;
};

}  // namespace feedline::png
