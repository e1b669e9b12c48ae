// What the CUDA decoders of sequential and progressive files share: the way from blocks to pixels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "codec/image_header.h"
#include "codec/jpeg/frame.h"
#include "codec/jpeg/request.h"
#include "codec/stages/intrinsics.h"

namespace feedline::jpeg {

// A run of pixels or blocks along one axis.
struct Extent {
  FDL_INLINE int end() const { return first + count; }

  int first;
  int count;
};

struct Area {
  FDL_INLINE uint32_t size() const { return rows.count * columns.count; }

  Extent rows;
  Extent columns;
};

// Pixels are handled in groups: this many neighbours in a row, from a multiple of it on.
inline constexpr int kGroupPixels = 8;

FDL_INLINE Extent whole_groups(Extent columns) {
  const int first = columns.first - columns.first % kGroupPixels;
  return {first, round_up(columns.end(), kGroupPixels) - first};
}

// The inverse DCT runs in parts of this many 8x8 blocks, all of one component.
inline constexpr uint32_t kIdctPartBlocks = 128;

struct Picture {
  uint32_t idct_parts() const {
    const uint32_t last = frame.component_count - 1;
    return first_idct_part[last] + div_up(plane_blocks[last].size(), kIdctPartBlocks);
  }

  FDL_INLINE uint32_t component_of_idct_part(uint32_t part) const {
    return (part >= first_idct_part[1]) + (part >= first_idct_part[2]);
  }

  Frame frame;
  Area window;                        // The stored pixels that are wanted.
  Area plane_blocks[kMaxComponents];  // The blocks that they are made from.
  Orientation orientation;
  OutputType output_type;  // Never kAnyData.
  Global<uint8_t> output;
  uint32_t first_idct_part[kMaxComponents];
  Global<uint8_t> planes[kMaxComponents];  // Scratch memory for the samples of plane_blocks.
};

// The blocks of an axis of `samples` that a run of pixels is upsampled from.
inline Extent blocks_under(Extent pixels, uint32_t shift, uint32_t samples) {
  const int reach = shift == 1 ? 1 : 0;  // Only a factor of two blends in the neighbours.
  const int first = std::max((pixels.first >> shift) - reach, 0) / kBlockSide;
  const int last = std::min<int>(((pixels.end() - 1) >> shift) + reach, samples - 1) / kBlockSide;
  return {first, last - first + 1};
}

inline void set_window(Picture& picture, const Rect& window) {
  picture.window = {{static_cast<int>(window.y), static_cast<int>(window.height)},
                    {static_cast<int>(window.x), static_cast<int>(window.width)}};
  const Component& luma = picture.frame.components[0];
  for (uint32_t c = 0; c < picture.frame.component_count; ++c) {
    const Component& own = picture.frame.components[c];
    picture.plane_blocks[c] = {
        blocks_under(picture.window.rows, luma.mcu_height_log2 - own.mcu_height_log2, own.height),
        blocks_under(whole_groups(picture.window.columns), luma.mcu_width_log2 - own.mcu_width_log2,
                     own.width)};
  }
}

// All but the output and the planes.
inline Picture describe_picture(const Request& request) {
  Picture picture{.frame = *request.frame, .orientation = request.orientation};
  picture.output_type = request.output_type;
  if (picture.output_type == OutputType::kAnyData) {
    picture.output_type = picture.frame.component_count == 1 ? OutputType::kGray : OutputType::kRgb;
  }
  set_window(picture, request.window);
  for (uint32_t c = 1; c < kMaxComponents; ++c) {
    picture.first_idct_part[c] = picture.first_idct_part[c - 1] +
                                 div_up(picture.plane_blocks[c - 1].size(), kIdctPartBlocks);
  }
  return picture;
}

// `allocate(bytes)` returns memory that is aligned to a vector. It need not be initialized.
template <class Allocate>
void assign_planes(Picture& picture, Allocate& allocate) {
  for (uint32_t c = 0; c < picture.frame.component_count; ++c) {
    void* memory = allocate(size_t{picture.plane_blocks[c].size()} * kCoefficients);
    picture.planes[c].pointer = static_cast<uint8_t*>(memory);
  }
}

}  // namespace feedline::jpeg
