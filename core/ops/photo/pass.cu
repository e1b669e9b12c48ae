// Passes on the GPU. A round is one launch for all its images, whatever each one's edit, after one
// for the histograms that some need. A block has one image, so its threads take the same branches.
#include "ops/common/tasks.cuh"
#include "ops/photo/histogram.h"
#include "ops/photo/neighbours.h"

namespace feedline::photo {
namespace {

static_assert(kTaskThreads == kLevels, "a thread stands for a level");

// A thread loads this many pixels before it uses any, as these kernels wait on memory.
constexpr int kGroup = 4;
constexpr int kTile = kGroup * kTaskThreads;

// Enough for a block to be worth its fixed costs: fetching the pass, and tables or counts.
constexpr int kPixelsPerBlock = 4 * kTile;

// All zero at first.
struct Histogram {
  uint32_t counts[3][kLevels];
  uint32_t blocks_done;
  uint8_t tables[3][kLevels];
};

// This thread's pixel number k in a tile.
__device__ uint32_t pixel_index(uint32_t tile, int k) {
  return tile * kTile + k * kTaskThreads + threadIdx.x;
}

__device__ uint32_t tiles_of(const Frame& frame) {
  return div_up(static_cast<uint32_t>(frame.pixels()), kTile);
}

// Beyond the image's end it loads the last pixel again.
__device__ void load_group(const Frame& frame, const uint8_t* image, uint32_t tile,
                           Pixel (&group)[kGroup]) {
#pragma unroll
  for (int k = 0; k < kGroup; ++k) {
    group[k] = frame.load(image, std::min<uint32_t>(pixel_index(tile, k), frame.pixels() - 1));
  }
}

// The last of an image's blocks to finish counting makes its tables.
__global__ void __launch_bounds__(kTaskThreads) make_tables(Tasks<Pass> passes, Histogram* all) {
  __shared__ uint32_t counts[3][kLevels];
  const int level = threadIdx.x;
  for (auto& own : counts) own[level] = 0;
  const Pass& pass = passes.mine();  // It waits for the whole block.
  const Frame frame = pass.frame;
  const int histograms = histograms_for(pass.edit.step.action);
  for (uint32_t tile = blockIdx.x; tile < tiles_of(frame); tile += gridDim.x) {
    Pixel group[kGroup];
    load_group(frame, pass.in, tile, group);
#pragma unroll
    for (int k = 0; k < kGroup; ++k) {
      if (pixel_index(tile, k) >= frame.pixels()) break;
      if (histograms == 1) {
        atomicAdd(&counts[0][gray_of(group[k])], 1);
      } else {
        for (int c = 0; c < 3; ++c) atomicAdd(&counts[c][group[k][c]], 1);
      }
    }
  }
  __syncthreads();

  Histogram& total = all[blockIdx.y];
  for (int c = 0; c < histograms; ++c) {
    if (counts[c][level] != 0) atomicAdd(&total.counts[c][level], counts[c][level]);
  }
  __threadfence();
  __syncthreads();
  const bool is_last = level == 0 && atomicAdd(&total.blocks_done, 1) == gridDim.x - 1;
  if (!__syncthreads_or(is_last)) return;
  __threadfence();

  for (int c = 0; c < histograms; ++c) counts[c][level] = __ldcg(&total.counts[c][level]);
  __syncthreads();
  for (int c = 0; c < histograms; ++c) {
    uint32_t darker = 0;
    for (int below = 0; below < level; ++below) darker += counts[c][below];
    const int mapped = Summary(counts[c]).map(pass.edit.step, level, darker);
    for (int same = c; same < 3; same += histograms) total.tables[same][level] = mapped;
  }
}

__device__ Pixel after_steps(const Pass& pass, Pixel pixel) {
#pragma unroll 1
  for (int k = 0; k < pass.num_steps; ++k) pixel = map_pixel(pass.steps[k], pixel);
  return pixel;
}

// The passes that need a histogram come first, in the order of `histograms`.
__global__ void __launch_bounds__(kTaskThreads, 4)
    run_passes(Tasks<Pass> passes, const Histogram* histograms) {
  __shared__ uint8_t tables[3][kLevels];
  const Pass& pass = passes.mine();
  const Frame frame = pass.frame;
  const Action action = pass.edit.step.action;
  if (needs_histogram(action)) {
    const Histogram& own = histograms[blockIdx.y];
    for (int c = 0; c < 3; ++c) tables[c][threadIdx.x] = own.tables[c][threadIdx.x];
    __syncthreads();
  }
  for (uint32_t tile = blockIdx.x; tile < tiles_of(frame); tile += gridDim.x) {
    if (reads_neighbours(action)) {
#pragma unroll 1
      for (int k = 0; k < kGroup && pixel_index(tile, k) < frame.pixels(); ++k) {
        const uint32_t index = pixel_index(tile, k);
        const uint32_t y = index / frame.width;
        const Pixel made =
            make_pixel(action, pass.edit, {frame, pass.in}, index - y * frame.width, y);
        frame.store(pass.out, index, after_steps(pass, made));
      }
      continue;
    }
    Pixel group[kGroup];
    load_group(frame, pass.in, tile, group);
#pragma unroll
    for (int k = 0; k < kGroup; ++k) {
      if (pixel_index(tile, k) >= frame.pixels()) break;
      if (needs_histogram(action)) {
        for (int c = 0; c < 3; ++c) group[k][c] = tables[c][group[k][c]];
      }
      frame.store(pass.out, pixel_index(tile, k), after_steps(pass, group[k]));
    }
  }
}

// A stretch of the uploaded passes that one grid takes.
struct Launch {
  size_t first_pass = 0;
  size_t first_histogram = 0;
  int64_t passes = 0;
  int64_t histograms = 0;
  int64_t blocks = 0;  // For the largest image.
};

}  // namespace

void run_on_stream(const std::vector<std::vector<Pass>>& rounds, Work& work) {
  size_t count = 0;
  for (const std::vector<Pass>& round : rounds) count += round.size();
  if (count == 0) return;

  Pass* staged = work.scratch<Pass>(count, MemoryKind::kPinned);
  size_t num_staged = 0;
  size_t num_histograms = 0;
  std::vector<Launch> launches;
  for (const std::vector<Pass>& round : rounds) {
    const size_t start = num_staged;
    for (const bool counted : {true, false}) {
      for (const Pass& pass : round) {
        if (needs_histogram(pass.edit.step.action) != counted) continue;
        if ((num_staged - start) % kMaxBatchSize == 0) {
          launches.push_back({num_staged, num_histograms});
        }
        staged[num_staged++] = pass;
        num_histograms += counted;
        Launch& last = launches.back();
        ++last.passes;
        last.histograms += counted;
        last.blocks = std::max(last.blocks, div_up(int64_t{pass.frame.pixels()}, kPixelsPerBlock));
      }
    }
  }

  const Pass* passes = work.upload_pinned(staged, count);
  Histogram* histograms = nullptr;
  if (num_histograms > 0) {
    const BufferPtr buffer = work.allocate(MemoryKind::kDevice, num_histograms * sizeof(Histogram));
    work.clear(*buffer, num_histograms * sizeof(Histogram));
    histograms = reinterpret_cast<Histogram*>(buffer->data());
  }
  for (const Launch& each : launches) {
    const Tasks<Pass> tasks = {{}, passes + each.first_pass};
    Histogram* own = histograms != nullptr ? histograms + each.first_histogram : nullptr;
    if (each.histograms > 0) {
      launch<make_tables>(grid_for_tasks(each.blocks, each.histograms), kTaskThreads, work.stream(),
                          tasks, own);
    }
    launch<run_passes>(grid_for_tasks(each.blocks, each.passes), kTaskThreads, work.stream(), tasks,
                       own);
  }
}

}  // namespace feedline::photo
