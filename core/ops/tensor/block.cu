// Bound by memory. So a thread writes an aligned chunk of 16 bytes wherever its elements come from,
// and a transposition goes through square tiles, which keep both the reads and the writes whole.
#include "data/words.h"
#include "ops/common/divisor.h"
#include "ops/common/tasks.cuh"
#include "ops/tensor/block.h"

namespace feedline::tensor {
namespace {

constexpr int kChunkBytes = sizeof(uint4);
constexpr int kChunksPerTile = 4 * kTaskThreads;
constexpr int kSide = 32;

struct Copy {
  Block block;
  Divisor steps[kMaxRank];  // Along each axis: its elements, or its square tiles.
  Divisor chunks_per_run;
  int64_t chunks;
  int64_t tiles;
  int across;  // In a transposition, the axis that is dense in the input. Otherwise -1.
};

// An output element's place along the last axis, and the row of the input that belongs to it.
struct Place {
  int64_t x;
  int64_t row;  // Where x = 0 would be.
  bool inside;
};

__device__ Place locate(const Copy& copy, int64_t index) {
  const Block& block = copy.block;
  const Block::Axis& inner = block.axes[block.rank - 1];
  int64_t rest = block.rank > 1 ? copy.steps[block.rank - 1].quotient(index) : 0;
  Place place = {index - rest * inner.extent, block.offset - inner.first * inner.stride, true};
#pragma unroll 1
  for (int k = block.rank - 2; k >= 0; --k) {
    const Block::Axis& axis = block.axes[k];
    const int64_t outer = k > 0 ? copy.steps[k].quotient(rest) : 0;
    const int64_t at = rest - outer * axis.extent;
    place.inside = place.inside && at >= axis.first && at < axis.last;
    place.row += (at - axis.first) * axis.stride;
    rest = outer;
  }
  return place;
}

// From any address. It reads only aligned words that hold some of the bytes.
__device__ uint4 load_chunk(const void* from) {
  const auto address = reinterpret_cast<uintptr_t>(from);
  if (address % kChunkBytes == 0) return *static_cast<const uint4*>(from);
  const auto* words = reinterpret_cast<const uint32_t*>(address & ~uintptr_t{3});
  const uint4 low = {words[0], words[1], words[2], words[3]};
  const uint32_t shift = address % 4 * 8;
  if (shift == 0) return low;
  return {__funnelshift_r(low.x, low.y, shift), __funnelshift_r(low.y, low.z, shift),
          __funnelshift_r(low.z, low.w, shift), __funnelshift_r(low.w, words[4], shift)};
}

__device__ __noinline__ uint64_t fill_at(const Fill& fill, int64_t index, const uint64_t* table) {
  return fill.at(index, table);
}

template <class Word>
struct alignas(kChunkBytes) Chunk {
  static constexpr int kSize = kChunkBytes / sizeof(Word);
  Word words[kSize];
};

// `count` elements from `index` on, which may cross rows and the edges of the padding.
template <class Word>
__device__ Chunk<Word> gather_chunk(const Copy& copy, Place place, int64_t index, int count,
                                    const uint64_t* fill_table) {
  const Block& block = copy.block;
  const Block::Axis inner = block.axes[block.rank - 1];
  const auto* in = reinterpret_cast<const Word*>(block.in);
  Chunk<Word> chunk = {};
#pragma unroll
  for (int k = 0; k < Chunk<Word>::kSize; ++k, ++place.x) {
    if (k >= count) break;
    if (place.x == inner.extent) place = locate(copy, index + k);
    if (place.inside && place.x >= inner.first && place.x < inner.last) {
      chunk.words[k] = in[place.row + place.x * inner.stride];
    } else {
      chunk.words[k] =
          block.fill.channels == 1 ? block.fill.bits : fill_at(block.fill, index + k, fill_table);
    }
  }
  return chunk;
}

template <class Word>
__device__ void write_chunk(const Copy& copy, int64_t index, int count, Word* out,
                            const uint64_t* fill_table) {
  constexpr int kSize = Chunk<Word>::kSize;
  const Block& block = copy.block;
  const Block::Axis inner = block.axes[block.rank - 1];
  const Place place = locate(copy, index);
  const int64_t end = place.x + kSize;
  const bool in_one_row = count == kSize && end <= inner.extent;
  Chunk<Word> chunk;
  if (in_one_row && place.inside && place.x >= inner.first && end <= inner.last) {
    const Word* in = reinterpret_cast<const Word*>(block.in) + place.row + place.x * inner.stride;
    if (inner.stride == 1) {
      *reinterpret_cast<uint4*>(out) = load_chunk(in);
      return;
    }
    for (int k = 0; k < kSize; ++k) chunk.words[k] = in[k * inner.stride];
  } else if (in_one_row && block.fill.channels == 1 &&
             (!place.inside || end <= inner.first || place.x >= inner.last)) {
    for (Word& word : chunk.words) word = block.fill.bits;
  } else {
    chunk = gather_chunk<Word>(copy, place, index, count, fill_table);
  }
  if (count == kSize) {
    uint4 bytes;
    memcpy(&bytes, &chunk, kChunkBytes);
    *reinterpret_cast<uint4*>(out) = bytes;
    return;
  }
#pragma unroll
  for (int k = 0; k < kSize; ++k) {
    if (k < count) out[k] = chunk.words[k];
  }
}

template <class Word>
__device__ void copy_chunks(const Copy& copy, int64_t tile, const uint64_t* fill_table) {
  constexpr int kSize = Chunk<Word>::kSize;
  const Block& block = copy.block;
  const int64_t last = min(copy.chunks, (tile + 1) * kChunksPerTile);
#pragma unroll 1
  for (int64_t chunk = tile * kChunksPerTile + threadIdx.x; chunk < last; chunk += kTaskThreads) {
    const int64_t run = block.gap == 0 ? 0 : copy.chunks_per_run.quotient(chunk);
    Word* out = reinterpret_cast<Word*>(block.out) + run * (block.run + block.gap);
    const int past_boundary = reinterpret_cast<uintptr_t>(out) % kChunkBytes / sizeof(Word);
    const int64_t start = (chunk - run * copy.chunks_per_run.value()) * kSize -
                          (block.run < kSize ? 0 : past_boundary);
    const int64_t begin = max(start, int64_t{0});
    const int count = min(start + kSize, block.run) - begin;
    if (count > 0) write_chunk(copy, run * block.run + begin, count, out + begin, fill_table);
  }
}

template <class Word>
__device__ void transpose_square(const Copy& copy, int64_t tile) {
  constexpr int kRows = kTaskThreads / kSide;
  __shared__ Word square[kSide][kSide + 1];
  const Block& block = copy.block;
  const Word* in = reinterpret_cast<const Word*>(block.in) + block.offset;
  Word* out = reinterpret_cast<Word*>(block.out);
  int width = 0;
  int height = 0;
  int64_t out_pitch = 0;
  int64_t out_stride = 1;
  for (int k = block.rank - 1; k >= 0; --k) {
    const Block::Axis& axis = block.axes[k];
    const int64_t outer = copy.steps[k].quotient(tile);
    const bool tiled = k == block.rank - 1 || k == copy.across;
    const int64_t at = (tile - outer * copy.steps[k].value()) * (tiled ? kSide : 1);
    const int size = min(axis.extent - at, int64_t{kSide});
    if (k == block.rank - 1) width = size;
    if (k == copy.across) {
      height = size;
      out_pitch = out_stride;
    }
    in += at * axis.stride;
    out += at * out_stride;
    out_stride *= axis.extent;
    tile = outer;
  }
  const int64_t in_pitch = block.axes[block.rank - 1].stride;
  const int lane = threadIdx.x % kSide;
  const int row = threadIdx.x / kSide;
  Word words[kSide / kRows] = {};
  for (int k = 0; k < kSide / kRows; ++k) {
    const int x = row + k * kRows;
    if (x < width && lane < height) words[k] = in[x * in_pitch + lane];
  }
  __syncthreads();  // The previous square has been read.
  for (int k = 0; k < kSide / kRows; ++k) square[row + k * kRows][lane] = words[k];
  __syncthreads();
  for (int k = 0; k < kSide / kRows; ++k) {
    const int y = row + k * kRows;
    if (y < height && lane < width) out[y * out_pitch + lane] = square[lane][y];
  }
}

template <class Word>
__global__ void __launch_bounds__(kTaskThreads, 4)
    copy_blocks(const __grid_constant__ Tasks<Copy> tasks, const uint64_t* fill_table) {
  const Copy& copy = tasks.mine();
  for (int64_t tile = blockIdx.x; tile < copy.tiles; tile += gridDim.x) {
    copy.across < 0 ? copy_chunks<Word>(copy, tile, fill_table)
                    : transpose_square<Word>(copy, tile);
  }
}

int axis_across(const Block& block) {
  const std::span axes(block.axes, block.rank);
  const auto dense = std::ranges::find(axes, 1, &Block::Axis::stride);
  const bool transposes =
      dense < axes.end() - 1 && std::ranges::none_of(axes, &Block::Axis::padded);
  const bool pays = transposes && std::min(dense->extent, axes.back().extent) >= kSide / 4;
  return pays ? static_cast<int>(dense - axes.begin()) : -1;
}

Copy plan_copy(const Block& block, int element_size) {
  Copy copy = {.block = block, .tiles = 1, .across = axis_across(block)};
  for (int k = 0; k < block.rank; ++k) {
    const bool tiled = copy.across >= 0 && (k == copy.across || k == block.rank - 1);
    copy.steps[k] = Divisor(div_up(block.axes[k].extent, tiled ? kSide : 1));
    copy.tiles *= copy.steps[k].value();
  }
  if (copy.across >= 0) return copy;
  const int64_t count = copy.tiles;
  const int64_t run = block.gap == 0 ? count : block.run;
  const int size = kChunkBytes / element_size;
  copy.block.run = run;
  copy.chunks_per_run = Divisor(run < size ? 1 : div_up(run + size - 1, size));
  copy.chunks = count / run * copy.chunks_per_run.value();
  copy.tiles = div_up(copy.chunks, kChunksPerTile);
  return copy;
}

}  // namespace

void copy_on_stream(const std::vector<Block>& blocks, int element_size,
                    const std::vector<uint64_t>& fill_table, Work& work) {
  std::vector<Copy> copies;
  copies.reserve(blocks.size());
  for (const Block& block : blocks) copies.push_back(plan_copy(block, element_size));
  const uint64_t* table = fill_table.empty() ? nullptr : work.upload(fill_table);
  const auto tiles_of = [](const Copy& copy) { return copy.tiles; };
  visit_word(element_size, [&](auto word) {
    launch_tasks<copy_blocks<decltype(word)>>(copies, tiles_of, work, table);
  });
}

}  // namespace feedline::tensor
