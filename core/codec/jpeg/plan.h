// The order of the CUDA decoder's stages, and the memory that an image needs in them.
#pragma once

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
#include "codec/stages/stage_list.h"

namespace feedline::jpeg {

using Stages = StageList<BuildTables, CountStuffing, Unstuff, Synchronize, Repair, IndexBlocks,
                         SumDcWithinTiles, SumDcOverTiles, DecodeBlocks, ConvertColors>;

inline void set_file(ImageJob& job, const uint8_t* file) {
  // The headers are longer than a vector, so this stays within the file.
  const uint8_t* scan = file + job.frame.scan_offset;
  job.raw_begin = reinterpret_cast<uintptr_t>(scan) % kVectorBytes;
  job.raw_end = job.raw_begin + job.frame.scan_size;
  job.raw = {scan - job.raw_begin};
}

// All but the output and the scratch memory.
inline ImageJob describe(const Request& request) {
  ImageJob job{describe_picture(request)};
  set_file(job, request.file);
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
  // For any alignment of the file, as the size is asked for before the file has its place.
  assign(job.chunk_counts, div_up(frame.scan_size + kVectorBytes, ChunkStage::kChunkBytes));
  assign(job.stream, div_up(frame.scan_size + kStreamPadding, 4));
  assign(job.interval_ends, frame.interval_count);
  assign(job.entries, subsequences);
  assign(job.exits, subsequences);
  assign(job.repair_list, subsequences);
  assign(job.first_blocks, subsequences);
  assign(job.blocks, size_t{frame.mcu_count} * frame.blocks_per_mcu);
  assign(job.dc_bases, SumDcWithinTiles::parts(job) * kMaxComponents);
  assign_planes(job, allocate);
}

}  // namespace feedline::jpeg
