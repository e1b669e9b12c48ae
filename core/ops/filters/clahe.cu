// `clahe`: contrast-limited adaptive histogram equalization, with OpenCV's results.
#include "base/avx2.h"
#include "ops/augment/access.h"
#include "ops/filters/lab.h"
#include "ops/filters/steps.cuh"

namespace feedline::filters {
namespace {

constexpr int kLevels = 256;
constexpr int kMostTiles = 256;
constexpr int64_t kMostTables = 1 << 22;  // Of a sample. They take 1 GiB, however small it is.

struct TileAxis {
  int32_t extent;
  int32_t tiles;
  int32_t size;  // Of a tile. The last ones may reach into a mirror image.
};

// A plane, and a table of new levels for each tile and each channel that is equalized.
struct Tiling {
  FDL_HOST_DEVICE int32_t equalized() const { return lab != nullptr ? 1 : channels; }
  FDL_HOST_DEVICE int64_t num_tables() const { return int64_t{y.tiles} * x.tiles * equalized(); }

  const uint8_t* in;
  uint8_t* tables;
  const LabTables* lab;  // If set, only the lightness is equalized.
  TileAxis y;
  TileAxis x;
  int32_t channels;
};

struct MakeTables : Tiling {
  int64_t blocks() const { return num_tables(); }

  __device__ void on_block(int32_t table) const {
    static_assert(kStepThreads == kLevels);
    constexpr int kSide = 16;
    __shared__ uint32_t counts[kLevels];
    counts[threadIdx.x] = 0;
    __syncthreads();
    count(table, threadIdx.x / kSide, threadIdx.x % kSide, kSide, counts);
    __syncthreads();
    if (threadIdx.x == 0) write_table(table, counts);
  }

  void on_host() const {
    const MakeTables self = *this;  // No store can change a copy.
    for (int64_t table = 0; table < num_tables(); ++table) {
      uint32_t counts[kLevels] = {};
      self.count(table, 0, 0, 1, counts);
      self.write_table(table, counts);
    }
  }

  // Takes every `step`th row and column of the table's tile.
  FDL_INLINE void count(int64_t table, int32_t first_row, int32_t first_column, int32_t step,
                        uint32_t* counts) const {
    const auto tile = static_cast<int32_t>(table / equalized());
    const uint8_t* channel = in + table % equalized();
    const int32_t top = tile / x.tiles * y.size;
    const int32_t left = tile % x.tiles * x.size;
    for (int32_t row = first_row; row < y.size; row += step) {
      const int64_t start =
          int64_t{index_within(top + row, y.extent, Border::kReflect101)} * x.extent;
      for (int32_t column = first_column; column < x.size; column += step) {
        const uint8_t* pixel =
            channel +
            (start + index_within(left + column, x.extent, Border::kReflect101)) * channels;
        atomic_add(counts[lab != nullptr ? lab->to_lab(pixel).lightness : *pixel], 1);
      }
    }
  }

  // What exceeds the limit is shared among all levels, and the remainder among evenly spaced ones.
  FDL_INLINE void write_table(int64_t table, const uint32_t* counts) const {
    uint32_t excess = 0;
    for (int level = 0; level < kLevels; ++level) {
      excess += counts[level] - std::min(counts[level], limit);
    }
    int remainder = static_cast<int>(excess % kLevels);
    const int spacing = kLevels / std::max(remainder, 1);
    const float scale = (kLevels - 1.0F) / static_cast<float>(y.size * x.size);
    uint32_t sum = 0;
    for (int level = 0, next = 0; level < kLevels; ++level) {
      sum += std::min(counts[level], limit) + excess / kLevels;
      if (level == next && remainder-- > 0) {
        ++sum;
        next += spacing;
      }
      Uint8s().store(reinterpret_cast<std::byte*>(tables), table * kLevels + level,
                     static_cast<float>(sum) * scale);
    }
  }

  uint32_t limit;
};

// A cell is a pixel, which blends the tables of the four tiles whose centres are around it.
struct ApplyTables : Tiling {
  struct Between {
    FDL_INLINE Between(int32_t index, float per_pixel, int32_t tiles) {
      const float place = static_cast<float>(index) * per_pixel - 0.5F;
      const float whole = std::floor(place);
      weight = place - whole;
      first = std::max(static_cast<int32_t>(whole), 0);
      second = std::min(static_cast<int32_t>(whole) + 1, tiles - 1);
    }

    FDL_INLINE float mix(float a, float b) const { return a * (1 - weight) + b * weight; }

    int32_t first;
    int32_t second;
    float weight;
  };

  FDL_INLINE void operator()(int32_t row, int32_t column) const {
    const Between down(row, tiles_per_row, y.tiles);
    const Between right(column, tiles_per_column, x.tiles);
    const auto equalize = [&](int level, int64_t channel) {
      const auto look_up = [&](int64_t tile_row, int32_t tile_column) -> float {
        return tables[((tile_row * x.tiles + tile_column) * equalized() + channel) * kLevels +
                      level];
      };
      const auto across = [&](int32_t tile_row) {
        return right.mix(look_up(tile_row, right.first), look_up(tile_row, right.second));
      };
      std::byte result{};
      Uint8s().store(&result, 0, down.mix(across(down.first), across(down.second)));
      return static_cast<uint8_t>(result);
    };
    const int64_t offset = (int64_t{row} * columns + column) * channels;
    if (lab != nullptr) {
      Lab color = lab->to_lab(in + offset);
      color.lightness = equalize(color.lightness, 0);
      return lab->to_rgb(color, out + offset);
    }
    for (int32_t c = 0; c < channels; ++c) out[offset + c] = equalize(in[offset + c], c);
  }

  void on_host() const {
    with_avx2([&] { for_each_cell(*this); });
  }

  uint8_t* out;
  int32_t rows;
  int32_t columns;
  float tiles_per_row;
  float tiles_per_column;
};

// Unless the tiles fit along both axes, OpenCV makes them a pixel larger along both.
Tiling tiling_of(const Planes& planes, const Args& args) {
  const auto down = static_cast<int32_t>(args.integer("tiles_y"));
  const auto across = static_cast<int32_t>(args.integer("tiles_x"));
  const int32_t more = planes.height % down != 0 || planes.width % across != 0 ? 1 : 0;
  return {.y = {planes.height, down, planes.height / down + more},
          .x = {planes.width, across, planes.width / across + more},
          .channels = planes.channels};
}

uint32_t limit_for(double clip_limit, int32_t pixels) {
  if (clip_limit == 0) return pixels;
  return static_cast<uint32_t>(std::clamp<double>(clip_limit * pixels / kLevels, 1, pixels));
}

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  require_interleaved_bytes(input);
  const SpatialAxes axes(input.type());
  const bool luma_only = ctx.args().flag("luma_only");
  const Numbers clip_limit = ctx.numbers("clip_limit");
  const Batch& output = ctx.add_output(input.type(), [&](int64_t i) {
    clip_limit.list(i);
    const Planes planes = axes.planes_of(input.shape(i));
    const Tiling tiling = tiling_of(planes, ctx.args());
    require_fit(!luma_only || tiling.channels == 1 || tiling.channels == 3, "the image has ",
                tiling.channels, " channels, expected 1 or 3 unless 'luma_only' is false");
    require_fit(int64_t{tiling.y.size} * tiling.x.size <= INT32_MAX, "a tile has ", tiling.y.size,
                " x ", tiling.x.size, " pixels, expected fewer than 2^31");
    const int64_t tiles = int64_t{tiling.y.tiles} * tiling.x.tiles;
    const int64_t equalized = planes.count * (luma_only ? 1 : planes.channels);
    require_fit(equalized <= kMostTables / tiles, "the sample has ", tiles, " tiles in each of ",
                equalized, " channels of frames, and the limit is ", kMostTables, " in all");
    return input.shape(i);
  });

  static const std::vector<LabTables> kLab(1);
  const LabTables* lab = luma_only ? ctx.readable(kLab) : nullptr;
  const auto plan = [&](const Plane& plane, Steps<MakeTables, ApplyTables>& steps) {
    Tiling tiling = tiling_of(plane.from, ctx.args());
    tiling.in = reinterpret_cast<const uint8_t*>(plane.in);
    tiling.lab = tiling.channels == 3 ? lab : nullptr;
    tiling.tables = steps.scratch<uint8_t>(tiling.num_tables() * kLevels);
    const int32_t pixels = tiling.y.size * tiling.x.size;
    steps.add(MakeTables{tiling, limit_for(clip_limit.number(plane.sample), pixels)});
    steps.add(ApplyTables{tiling, reinterpret_cast<uint8_t*>(plane.out), tiling.y.extent,
                          tiling.x.extent, 1 / static_cast<float>(tiling.y.size),
                          1 / static_cast<float>(tiling.x.size)});
  };
  run_steps<MakeTables, ApplyTables>(ctx, axes, input, output, plan);
}

ArgSpec tiles_arg(const char* name, const char* doc) {
  return {.name = name,
          .type = ArgType::kInt,
          .doc = doc,
          .required = true,
          .min = 1,
          .max = kMostTiles};
}

const Registration kClahe(
    Schema("clahe",
           "Raises local contrast, as OpenCV's CLAHE does: it equalizes each tile of a grid within "
           "a limit, and blends between the tiles.")
        .input(interleaved_bytes_input("Gray or RGB images or sequences of frames, of uint8."))
        .output({.name = "images", .doc = "The same shapes, type and layout."})
        .arg(tiles_arg("tiles_x", "The number of tiles along the width."))
        .arg(tiles_arg("tiles_y", "The number of tiles along the height."))
        .arg({.name = "clip_limit",
              .type = ArgType::kFloat,
              .doc = "The most that one level counts in a tile, as a multiple of the mean count. "
                     "From 2 to 4 is usual, and 0 sets no limit.",
              .required = true,
              .per_sample = true,
              .min = 0})
        .arg({.name = "luma_only",
              .type = ArgType::kBool,
              .doc = "Equalizes the lightness of RGB images, in CIE Lab. If false, it equalizes "
                     "each of any number of channels.",
              .default_value = true})
        .arg({.name = "bins",
              .type = ArgType::kInt,
              .doc = "It has no effect, as a histogram has a bin for each of the 256 levels.",
              .default_value = kLevels,
              .min = 1})
        .check([](const GivenArgs& given) {
          given.warn_if_given("bins", "as a histogram has a bin for each of the 256 levels");
        })
        .cpu_and_gpu(run));

}  // namespace
}  // namespace feedline::filters
