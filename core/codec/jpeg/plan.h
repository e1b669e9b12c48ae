// The order of the CUDA decoder's stages, and the memory that an image needs in them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "codec/jpeg/image_job.h"
#include "codec/jpeg/request.h"
#include "codec/jpeg/stages/color.h"
#include "codec/jpeg/stages/dc.h"
#include "codec/jpeg/stages/idct.h"
#include "codec/jpeg/stages/index.h"
#include "codec/jpeg/stages/repair.h"
#include "codec/jpeg/stages/synchronize.h"
#include "codec/jpeg/stages/tables.h"
#include "codec/jpeg/stages/unstuff.h"

namespace feedline::jpeg {

// A stage is a ThreadBlock with a `Shared` struct, `parts(job)` for the number of blocks that an
// image needs, and `run(job, progress, part, shared)`. Each finishes before the next starts.
template <class Visit>
void for_each_stage(Visit visit) {
  visit(BuildTables{});
  visit(CountStuffing{});
  visit(Unstuff{});
  visit(Synchronize{});
  visit(Repair{});
  visit(IndexBlocks{});
  visit(SumDcWithinTiles{});
  visit(SumDcOverTiles{});
  visit(DecodeBlocks{});
  visit(ConvertColors{});
}

// The blocks of an axis of `samples` that a run of pixels is upsampled from.
inline Extent blocks_under(Extent pixels, uint32_t shift, uint32_t samples) {
  const int reach = shift == 1 ? 1 : 0;  // Only a factor of two blends in the neighbours.
  const int first = std::max((pixels.first >> shift) - reach, 0) / kBlockSide;
  const int last = std::min<int>(((pixels.end() - 1) >> shift) + reach, samples - 1) / kBlockSide;
  return {first, last - first + 1};
}

inline void set_window(ImageJob& job, const Rect& window) {
  job.window = {{static_cast<int>(window.y), static_cast<int>(window.height)},
                {static_cast<int>(window.x), static_cast<int>(window.width)}};
  const Component& luma = job.frame.components[0];
  for (uint32_t c = 0; c < job.frame.component_count; ++c) {
    const Component& own = job.frame.components[c];
    job.plane_blocks[c] = {
        blocks_under(job.window.rows, luma.mcu_height_log2 - own.mcu_height_log2, own.height),
        blocks_under(whole_groups(job.window.columns), luma.mcu_width_log2 - own.mcu_width_log2,
                     own.width)};
  }
}

// All but the output and the scratch memory.
inline ImageJob describe(const Request& request) {
  const Frame& frame = *request.frame;
  ImageJob job{.frame = frame, .orientation = request.orientation};
  job.output_type = request.output_type;
  if (job.output_type == OutputType::kAnyData) {
    job.output_type = frame.component_count == 1 ? OutputType::kGray : OutputType::kRgb;
  }
  // The headers are longer than a vector, so this stays within the file.
  const uint8_t* scan = request.file + frame.scan_offset;
  job.raw_begin = reinterpret_cast<uintptr_t>(scan) % kVectorBytes;
  job.raw_end = job.raw_begin + frame.scan_size;
  job.raw = {scan - job.raw_begin};
  set_window(job, request.window);
  for (uint32_t c = 1; c < kMaxComponents; ++c) {
    job.first_idct_part[c] =
        job.first_idct_part[c - 1] + DecodeBlocks::parts(job.plane_blocks[c - 1]);
  }
  return job;
}

// `allocate(bytes)` returns memory that is aligned to a vector. It need not be initialized.
template <class Allocate>
void assign_scratch(ImageJob& job, Allocate allocate) {
  const auto assign = [&]<class T>(Global<T>& array, size_t count) {
    void* memory = allocate(count * sizeof(T));
    array.pointer = static_cast<T*>(memory);
  };
  const Frame& frame = job.frame;
  const size_t subsequences = max_subsequences(frame);
  assign(job.skim_tables, frame.pair_count * kSkimTableWords);
  assign(job.ac_tables, frame.pair_count);
  assign(job.chunk_counts, ChunkStage::parts(job));
  assign(job.stream, div_up(frame.scan_size + kStreamPadding, 4));
  assign(job.interval_ends, frame.interval_count);
  assign(job.entries, subsequences);
  assign(job.exits, subsequences);
  assign(job.repair_list, subsequences);
  assign(job.first_blocks, subsequences);
  assign(job.blocks, size_t{frame.mcu_count} * frame.blocks_per_mcu);
  assign(job.dc_bases, SumDcWithinTiles::parts(job) * kMaxComponents);
  for (uint32_t c = 0; c < frame.component_count; ++c) {
    assign(job.planes[c], size_t{job.plane_blocks[c].size()} * kCoefficients);
  }
}

}  // namespace feedline::jpeg
