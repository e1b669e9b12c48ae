#include <algorithm>

#include "ops/image/tables.cuh"
#include "ops/image/tiles.h"

// A block makes one tile of the output. It resizes the rows under the tile into shared memory, and
// the columns from there, so that neither the half-resized image nor the resized one goes through
// the GPU's memory. Narrow, high tiles have few rows in common with their neighbours.
namespace feedline {
namespace {

constexpr int kThreads = 128;
constexpr int kLeastBlocks = 8;  // For each multiprocessor.
constexpr int kChannels = 3;

constexpr int kTileWidth = 32;  // A warp.
constexpr int kMostRows = 128;  // Of the input, under one tile.
constexpr int kItems = 4;       // Pixels that a thread makes at once, with the same weights.
constexpr int kRowsAtOnce = kThreads * kItems / kTileWidth;

constexpr int64_t kMostRowBytes = INT32_MAX / kMostRows;

struct Job {
  DeviceTable<int32_t> tables[2];  // Horizontal, then vertical.
  const uint8_t* in;
  int32_t in_pitch;
  int32_t tile_height;
  std::byte* out;
  ImageAxes out_strides;
  Channel channels[kChannels];
};

struct alignas(8) Tile {
  int32_t job;
  int32_t index;
};

template <class Word>
struct Shared {
  alignas(16) uint32_t pixels[kMostRows][kTileWidth];
  Word words[kChannels][kByteValues];  // What each byte becomes.
};

template <class Word>
struct alignas(kItems * sizeof(Word)) Words {
  Word word[kItems];
};

using Sums = int32_t[kItems][kChannels];

__device__ void start(Sums& sums) {
#pragma unroll
  for (int i = 0; i < kItems * kChannels; ++i) sums[i / kChannels][i % kChannels] = kHalfLevel;
}

template <class Word>
__device__ void fill_words(const Job& job, const ValueMap& conversion,
                           Word (&words)[kChannels][kByteValues]) {
  visit_dtype(conversion.to, [&](auto element) {
    if constexpr (sizeof element == sizeof(Word)) {
      for (int c = 0; c < kChannels; ++c) {
        const Channel channel = job.channels[c];
        for (int byte = threadIdx.x; byte < kByteValues; byte += kThreads) {
          element =
              convert<decltype(element)>(conversion.copies ? byte : conversion(byte, channel));
          memcpy(&words[c][byte], &element, sizeof element);
        }
      }
    }
  });
}

// A warp lies along the tile's rows, and a thread's items down its column.
__device__ void resize_rows(const Job& job, int32_t left, int32_t first_row, int32_t rows,
                            uint32_t (*pixels)[kTileWidth]) {
  const DeviceTable<int32_t>& table = job.tables[0];
  const int lane = threadIdx.x % kTileWidth;
  const int32_t x = min(left + lane, table.map.size - 1);
  const Taps taps = table.taps_of(x);
  const int32_t* weights = table.weights_of(x);
  const int32_t pitch = job.in_pitch;
  const uint8_t* corner = job.in + int64_t{first_row} * pitch + taps.first * kChannels;
  for (int top = threadIdx.x / kTileWidth * kItems; top < rows; top += kRowsAtOnce) {
    const uint8_t* in[kItems];
#pragma unroll
    for (int i = 0; i < kItems; ++i) in[i] = corner + min(top + i, rows - 1) * pitch;
    Sums sums;
    start(sums);
#pragma unroll 2
    for (int32_t k = 0; k < taps.count; ++k) {
      const int32_t weight = __ldg(weights + k);
#pragma unroll
      for (int i = 0; i < kItems; ++i) {
#pragma unroll
        for (int c = 0; c < kChannels; ++c) sums[i][c] += __ldg(in[i] + c) * weight;
        in[i] += kChannels;
      }
    }
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      pixels[top + i][lane] = byte_from_sum(sums[i][0]) | byte_from_sum(sums[i][1]) << 8 |
                              byte_from_sum(sums[i][2]) << 16;
    }
  }
}

// Writes kItems neighbours in a row, from column `x` on. If the rows are made of whole, aligned
// groups of them, that is three vectors, for planes as for pixels with their channels side by side.
template <class Word>
__device__ void store(Word* row, const ImageAxes& strides, int32_t x, int32_t width, bool aligned,
                      const Word (&words)[kItems][kChannels]) {
  Word* out = row + x * strides.x;
  if (aligned && strides.x == 1) {
#pragma unroll
    for (int c = 0; c < kChannels; ++c) {
      *reinterpret_cast<Words<Word>*>(out + c * strides.channels) = {
          {words[0][c], words[1][c], words[2][c], words[3][c]}};
    }
  } else if (aligned) {
#pragma unroll
    for (int first = 0; first < kItems * kChannels; first += kItems) {
      const auto at = [&](int i) {
        return words[(first + i) / kChannels][(first + i) % kChannels];
      };
      *reinterpret_cast<Words<Word>*>(out + first) = {{at(0), at(1), at(2), at(3)}};
    }
  } else {
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
#pragma unroll
      for (int c = 0; c < kChannels; ++c) {
        if (x + i < width) out[i * strides.x + c * strides.channels] = words[i][c];
      }
    }
  }
}

// A thread's items are neighbours in a row.
template <class Word>
__device__ void resize_columns(const Job& job, int32_t left, int32_t top, int32_t bottom,
                               int32_t first_row, const Shared<Word>& shared) {
  constexpr int kRowThreads = kTileWidth / kItems;
  const DeviceTable<int32_t> table = job.tables[1];
  const ImageAxes strides = job.out_strides;
  const int32_t width = job.tables[0].map.size;
  Word* out = reinterpret_cast<Word*>(job.out);
  __builtin_assume(__isGlobal(out));
  const bool aligned =
      width % kItems == 0 && reinterpret_cast<uintptr_t>(out) % sizeof(Words<Word>) == 0;
  const int column = threadIdx.x % kRowThreads * kItems;
  if (left + column >= width) return;
  for (int32_t y = top + threadIdx.x / kRowThreads; y < bottom; y += kRowsAtOnce) {
    const Taps taps = table.taps_of(y);
    const int32_t* weights = table.weights_of(y);
    Sums sums;
    start(sums);
#pragma unroll 2
    for (int32_t k = 0; k < taps.count; ++k) {
      const int32_t weight = __ldg(weights + k);
      const auto pixels = *reinterpret_cast<const Words<uint32_t>*>(
          &shared.pixels[taps.first - first_row + k][column]);
#pragma unroll
      for (int i = 0; i < kItems; ++i) {
#pragma unroll
        for (int c = 0; c < kChannels; ++c) {
          sums[i][c] += static_cast<int32_t>(__byte_perm(pixels.word[i], 0, 0x4440 + c)) * weight;
        }
      }
    }
    Word words[kItems][kChannels];
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
#pragma unroll
      for (int c = 0; c < kChannels; ++c) words[i][c] = shared.words[c][byte_from_sum(sums[i][c])];
    }
    store(out + y * strides.y, strides, left + column, width, aligned, words);
  }
}

template <class Word>
__global__ void __launch_bounds__(kThreads, kLeastBlocks)
    resize_tiles(const Job* __restrict__ jobs, const Tile* tiles, ValueMap conversion) {
  __shared__ Shared<Word> shared;
  const Tile tile = tiles[blockIdx.x];
  const Job& job = jobs[tile.job];
  const int32_t tile_columns = div_up(job.tables[0].map.size, kTileWidth);
  const int32_t left = tile.index % tile_columns * kTileWidth;
  const int32_t top = tile.index / tile_columns * job.tile_height;
  const int32_t bottom = min(top + job.tile_height, job.tables[1].map.size);
  // Either may be the higher one in the input, as the axis may be reversed.
  const Taps one = job.tables[1].taps_of(top);
  const Taps other = job.tables[1].taps_of(bottom - 1);
  const int32_t first_row = min(one.first, other.first);
  const int32_t rows = max(one.first + one.count, other.first + other.count) - first_row;

  fill_words(job, conversion, shared.words);
  resize_rows(job, left, first_row, rows, shared.pixels);
  __syncthreads();
  resize_columns(job, left, top, bottom, first_row, shared);
}

// The most rows whose taps fit in shared memory, in whole rounds of the block if there are enough.
int32_t tile_height(const AxisMap& y) {
  const double fitting = (kMostRows - 2 - y.most_taps()) / y.step + 1;
  const auto height = static_cast<int32_t>(std::min<double>(fitting, kMostRows));
  return height < kRowsAtOnce ? height : height - height % kRowsAtOnce;
}

// All but how it writes.
Job job_of(const Passes& passes) {
  return {.tables = {{passes[0].map}, {passes[1].map}},
          .in = reinterpret_cast<const uint8_t*>(passes[0].in),
          .in_pitch = static_cast<int32_t>(passes[0].in_strides.row),
          .tile_height = tile_height(passes[1].map)};
}

void run(std::vector<Job> jobs, const ValueMap& conversion, Work& work) {
  if (jobs.empty()) return;
  std::vector<Tile> tiles;
  for (int32_t j = 0; j < std::ssize(jobs); ++j) {
    const Job& job = jobs[j];
    const int32_t count = div_up(job.tables[0].map.size, kTileWidth) *
                          div_up(job.tables[1].map.size, job.tile_height);
    for (int32_t index = 0; index < count; ++index) tiles.push_back({j, index});
  }
  const Tile* device_tiles = work.upload(tiles);
  const Job* device_jobs = upload_with_tables(jobs, work);
  visit_word(size_of(conversion.to), [&](auto zero) {
    if constexpr (sizeof zero <= sizeof(uint32_t)) {
      launch<resize_tiles<decltype(zero)>>(tiles.size(), kThreads, work.stream(), device_jobs,
                                           device_tiles, conversion);
    }
  });
}

}  // namespace

bool suit_tiles(const std::vector<Passes>& samples, DType from, DType to) {
  constexpr int64_t kMostPixels = int64_t{1} << 30;  // So that a sample's tiles can be counted.
  return is_fixed_point(from, to) && std::ranges::all_of(samples, [](const Passes& passes) {
           const auto& [first, second] = passes;
           return first.planes == 0 || (first.planes == 1 && first.channels == kChannels &&
                                        !first.vertical && first.in_strides.row <= kMostRowBytes &&
                                        second.map.most_taps() <= kMostRows / 2 &&
                                        int64_t{second.rows} * second.columns <= kMostPixels);
         });
}

void resize_in_tiles(const std::vector<Passes>& samples, Work& work) {
  std::vector<Job> jobs;
  for (const Passes& passes : samples) {
    if (passes[0].planes == 0) continue;
    Job& job = jobs.emplace_back(job_of(passes));
    job.out = passes[1].out;
    job.out_strides = {.y = passes[1].out_strides.row, .x = kChannels};
  }
  run(std::move(jobs), {.from = DType::kUint8, .to = DType::kUint8, .copies = true}, work);
}

void resize_in_tiles(const std::vector<Passes>& samples, const std::vector<Gather>& gathers,
                     const std::vector<Channel>& channels, const ValueMap& conversion, Work& work) {
  std::vector<Job> jobs;
  for (size_t i = 0; i < samples.size(); ++i) {
    if (samples[i][0].planes == 0) continue;
    Job& job = jobs.emplace_back(job_of(samples[i]));
    job.out = gathers[i].out;
    job.out_strides = gathers[i].out_strides;
    std::copy_n(&channels[gathers[i].channels], kChannels, job.channels);
  }
  run(std::move(jobs), conversion, work);
}

}  // namespace feedline
