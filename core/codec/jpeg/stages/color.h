// Stage 8: upsamples chroma, converts the colours and writes the upright window.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/image_job.h"
#include "codec/jpeg/upsample.h"
#include "codec/jpeg/ycbcr.h"
#include "codec/luma.h"
#include "codec/placement.h"
#include "codec/stages/thread_block.h"

namespace feedline::jpeg {

// The output is packed, so its rows start at any address, and it may be rotated; written straight
// from the threads it would go out byte by byte. A block therefore assembles one rectangle, already
// upright, in shared memory. Each row there has the alignment that it will have in the output, and
// leaves in whole vectors. That leaves the stage bound by instruction issue.
struct ConvertColors : ThreadBlock<256> {
  static constexpr int kTileWidth = 128;
  static constexpr int kTileHeight = 64;

  struct Shared {
    // Up to a vector of padding for each row, of which a rotated tile has the most.
    alignas(kVectorBytes) uint8_t tile[kTileWidth * (kTileHeight * 3 + kVectorBytes)];
  };

  static uint32_t parts(const Picture& job) {
    return tile_columns(job) * div_up(job.window.rows.count, kTileHeight);
  }

  static FDL_INLINE void run(const ImageJob& job, Progress& progress, uint32_t part,
                             Shared& shared) {
    if (progress.accepted(job.frame)) write_tile(job, part, shared);
  }

  static FDL_INLINE void write_tile(const Picture& job, uint32_t part, Shared& shared) {
    const Tile tile = tile_of(job, part);
    phase([&](uint32_t thread) { assemble(job, tile, thread, shared); });
    phase([&](uint32_t thread) {
      for (uint32_t row = thread / kWarpSize; row < tile.rows; row += kThreads / kWarpSize) {
        const uint32_t start = tile.lead + row * tile.shared_pitch;
        const uint32_t lead = start % kVectorBytes;
        ThreadBlock<kWarpSize>::copy_exactly(tile.output + size_t{row} * tile.output_pitch - lead,
                                             shared.tile + (start - lead), lead,
                                             lead + tile.row_bytes, thread % kWarpSize);
      }
    });
  }

 private:
  struct Tile {
    int left;  // These four are in stored pixels.
    int top;
    int width;
    int height;
    uint32_t rows;  // From here on, upright.
    uint32_t row_bytes;
    uint8_t* output;
    uint32_t output_pitch;
    uint32_t lead;  // Where the first row starts in shared memory.
    uint32_t shared_pitch;
    Placement<int> placement;  // From `lead` on.
  };

  // Tiles are cut between groups, so those at the window's left edge may be narrower.
  static FDL_INLINE uint32_t tile_columns(const Picture& job) {
    return div_up(whole_groups(job.window.columns).count, kTileWidth);
  }

  static FDL_INLINE Tile tile_of(const Picture& job, uint32_t part) {
    const Orientation orientation = job.orientation;
    const Extent rows = job.window.rows;
    const Extent columns = job.window.columns;
    const int channels = job.output_type == OutputType::kGray ? 1 : 3;
    const int cut = whole_groups(columns).first + part % tile_columns(job) * kTileWidth;
    Tile tile{};
    tile.left = std::max(cut, columns.first);
    tile.top = rows.first + part / tile_columns(job) * kTileHeight;
    tile.width = std::min(columns.end(), cut + kTileWidth) - tile.left;
    tile.height = std::min(rows.end() - tile.top, int{kTileHeight});

    const int x =
        orientation.mirror_x ? columns.end() - tile.left - tile.width : tile.left - columns.first;
    const int y =
        orientation.mirror_y ? rows.end() - tile.top - tile.height : tile.top - rows.first;
    const bool transpose = orientation.transpose;
    tile.rows = transpose ? tile.width : tile.height;
    tile.row_bytes = (transpose ? tile.height : tile.width) * channels;
    tile.output_pitch = (transpose ? rows.count : columns.count) * channels;
    tile.output = &job.output[size_t{tile.output_pitch} * (transpose ? x : y) +
                              (transpose ? y : x) * channels];
    tile.lead = reinterpret_cast<uintptr_t>(tile.output) % kVectorBytes;
    tile.shared_pitch = tile.row_bytes + (tile.output_pitch - tile.row_bytes) % kVectorBytes;
    tile.placement =
        place_upright<int>(orientation, tile.width, tile.height, channels, tile.shared_pitch);
    return tile;
  }

  static FDL_INLINE void assemble(const Picture& job, const Tile& tile, uint32_t thread,
                                  Shared& shared) {
    constexpr uint32_t kRowGroups = kTileWidth / kGroupPixels;
    const bool has_chroma = job.frame.component_count > 1;
    const bool transpose = job.orientation.transpose;
    const OutputType type = job.output_type;
    const Upsampler full(job.frame, 0, job.plane_blocks[0]);
    const Upsampler chroma(job.frame, has_chroma, job.plane_blocks[has_chroma]);
    for (uint32_t item = thread; item < kRowGroups * kTileHeight; item += kThreads) {
      // A warp runs along an upright row either way, so that its writes fall on different banks.
      const int x = (transpose ? item / kTileHeight : item % kRowGroups) * kGroupPixels -
                    tile.left % kGroupPixels;
      const int y = transpose ? item % kTileHeight : item / kRowGroups;
      if (x >= tile.width || y >= tile.height) continue;
      Group group;
      group.y = full.load_group(job.planes[0].get(), tile.left + x, tile.top + y);
      if (has_chroma) {
        chroma.read_chroma(job.planes[1].get(), job.planes[2].get(), tile.left + x, tile.top + y,
                           group.cb, group.cr);
      } else {
        FDL_UNROLL
        for (int i = 0; i < kGroupPixels; ++i) group.cb[i] = group.cr[i] = 128;
      }
      const Placement<int>& place = tile.placement;
      const int at = static_cast<int>(tile.lead) + place.origin + y * place.y_step;
      const Row row = {shared.tile + at, place.x_step, tile.width};
      if (type == OutputType::kRgb) {
        write_group<OutputType::kRgb>(group, x, row);
      } else if (type == OutputType::kBgr) {
        write_group<OutputType::kBgr>(group, x, row);
      } else {
        write_group<OutputType::kGray>(group, x, row);
      }
    }
  }

  struct Group {
    Words<2> y;
    int cb[kGroupPixels];
    int cr[kGroupPixels];
  };

  // A stored row of the tile, in shared memory.
  struct Row {
    uint8_t* first;
    int step;
    int width;
  };

  // The group starts `x` pixels into the row, and may reach out of it on either side.
  template <OutputType kType>
  static FDL_INLINE void write_group(const Group& group, int x, const Row& row) {
    FDL_UNROLL
    for (int i = 0; i < kGroupPixels; ++i) {
      const auto [red, green, blue] =
          to_rgb({static_cast<int>(group.y.byte(i)), group.cb[i], group.cr[i]});
      if (static_cast<uint32_t>(x + i) >= static_cast<uint32_t>(row.width)) continue;
      uint8_t* pixel = row.first + (x + i) * row.step;
      if constexpr (kType == OutputType::kGray) {
        pixel[0] = luma(red, green, blue);
      } else {
        pixel[0] = kType == OutputType::kRgb ? red : blue;
        pixel[1] = green;
        pixel[2] = kType == OutputType::kRgb ? blue : red;
      }
    }
  }
};

}  // namespace feedline::jpeg
