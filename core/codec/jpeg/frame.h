// The headers of a JPEG that the CUDA decoder can take, as plain data.
#pragma once

#include <cstdint>

namespace feedline::jpeg {

inline constexpr int kMaxComponents = 3;
inline constexpr int kBlockSide = 8;
inline constexpr int kCoefficients = kBlockSide * kBlockSide;
inline constexpr int kMaxCodeBits = 16;

// A Huffman code as the file gives it. It is never over-subscribed and has no all-ones code.
struct HuffmanCode {
  uint8_t counts[kMaxCodeBits];  // Of the codes of 1, 2, ... bits.
  uint8_t symbols[256];          // In code order; zero beyond the last.
};

struct CodePair {
  HuffmanCode dc;
  HuffmanCode ac;
};

struct Component {
  uint32_t mcu_width_log2;  // An MCU holds 1, 2 or 4 of this component's blocks each way.
  uint32_t mcu_height_log2;
  uint32_t first_block;  // Within the MCU.
  uint32_t block_count;  // Within the MCU.
  uint32_t pair;         // Index into Frame::pairs.
  uint32_t width;        // In samples, without the padding to whole blocks.
  uint32_t height;
  uint16_t quantizers[kCoefficients];  // In natural order.
};

// One interleaved, 8-bit, Huffman-coded sequential scan of gray or YCbCr. Luma has the full
// resolution, and the two chroma components are sampled alike.
struct Frame {
  uint32_t width;
  uint32_t height;
  uint32_t mcu_columns;
  uint32_t mcu_count;
  uint32_t blocks_per_mcu;
  uint32_t mcus_per_interval;  // Between restart markers; mcu_count if there are none.
  uint32_t interval_count;
  uint32_t scan_offset;  // Of the entropy-coded data in the file.
  uint32_t scan_size;    // From there to the end of the file: the GPU finds the scan's true end.
  uint32_t component_count;
  uint32_t pair_count;  // Pairs with the same content count once.
  Component components[kMaxComponents];
  CodePair pairs[kMaxComponents];
};

}  // namespace feedline::jpeg
