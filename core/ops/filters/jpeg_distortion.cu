// `jpeg_compression_distortion`: the lossy steps of writing and reading a JPEG file, with
// libjpeg-turbo's arithmetic. The Huffman coding between them loses nothing, and is left out.
#include "base/avx2.h"
#include "codec/jpeg/forward_dct.h"
#include "codec/jpeg/inverse_dct.h"
#include "codec/jpeg/upsample.h"
#include "codec/jpeg/ycbcr.h"
#include "ops/filters/steps.cuh"

namespace feedline::filters {
namespace {

using jpeg::kBlockSide;
using jpeg::kCoefficients;

constexpr int kLargestSide = 65500;  // That libjpeg writes.
constexpr int64_t kMostPixels = int64_t{1} << 30;

// The tables for luma and chroma in annex K of the JPEG standard.
constexpr uint8_t kStandardQuantizers[2][kCoefficients] = {
    {16, 11, 10, 16, 24,  40,  51,  61,  12, 12, 14, 19, 26,  58,  60,  55,
     14, 13, 16, 24, 40,  57,  69,  56,  14, 17, 22, 29, 51,  87,  80,  62,
     18, 22, 37, 56, 68,  109, 103, 77,  24, 35, 55, 64, 81,  104, 113, 92,
     49, 64, 78, 87, 103, 121, 120, 101, 72, 92, 95, 98, 112, 100, 103, 99},
    {17, 18, 24, 47, 99, 99, 99, 99, 18, 21, 26, 66, 99, 99, 99, 99, 24, 26, 56, 99, 99, 99,
     99, 99, 47, 66, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99,
     99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99}};

struct Quantizers {
  int steps[kCoefficients];
  float reciprocals[kCoefficients];  // Of 8 times the steps, as the coefficients are that large.
};

Quantizers quantizers_for(const uint8_t* standard, int quality) {
  const int percent = quality < 50 ? 5000 / quality : 200 - 2 * quality;
  Quantizers table;
  for (int k = 0; k < kCoefficients; ++k) {
    table.steps[k] = std::clamp((standard[k] * percent + 50) / 100, 1, 255);
    table.reciprocals[k] = 1 / static_cast<float>(8 * table.steps[k]);
  }
  return table;
}

// An image, and its samples in whole blocks. Chroma has half the rows and half the columns.
struct Components {
  int32_t height;
  int32_t width;
  int32_t pitch;  // Of luma.
  uint8_t* luma;
  uint8_t* cb;  // Null for gray.
  uint8_t* cr;
};

// A cell is 2 x 2 samples of luma, and one of each chroma. Beyond the image libjpeg repeats the
// last column of pixels, but the last row of each component.
struct Separate : Components {
  FDL_INLINE void operator()(int32_t row, int32_t column) const {
    const int32_t top = std::min(2 * row, (height - 1) & ~1);
    const int32_t bottom = std::min(top + 1, height - 1);
    int cb_sum = 1 + (column & 1);  // The rounding alternates.
    int cr_sum = cb_sum;
    FDL_UNROLL
    for (int dx = 0; dx < 2; ++dx) {
      const int32_t x = std::min(2 * column + dx, width - 1);
      const jpeg::Ycbcr upper = color_at(top, x);
      const jpeg::Ycbcr lower = color_at(bottom, x);
      uint8_t* sample = luma + 2 * (row * pitch + column) + dx;
      sample[0] = static_cast<uint8_t>(2 * row < height ? upper.y : lower.y);
      sample[pitch] = static_cast<uint8_t>(lower.y);
      cb_sum += upper.cb + lower.cb;
      cr_sum += upper.cr + lower.cr;
    }
    if (cb == nullptr) return;
    cb[row * columns + column] = static_cast<uint8_t>(cb_sum >> 2);
    cr[row * columns + column] = static_cast<uint8_t>(cr_sum >> 2);
  }

  FDL_INLINE jpeg::Ycbcr color_at(int32_t y, int32_t x) const {
    const int64_t pixel = y * width + x;
    if (cb == nullptr) return {in[pixel], 0, 0};
    return jpeg::to_ycbcr(in[3 * pixel], in[3 * pixel + 1], in[3 * pixel + 2]);
  }

  const uint8_t* in;
  int32_t rows;
  int32_t columns;
};

// A cell is a block of one component, which is rounded in place.
struct Quantize {
  FDL_INLINE void operator()(int32_t row, int32_t column) const {
    const int32_t pitch = columns * kBlockSide;
    uint8_t* block = samples + (row * pitch + column) * kBlockSide;
    int values[kCoefficients];
    FDL_UNROLL
    for (int y = 0; y < kBlockSide; ++y) {
      const auto bytes = load<Words<2>>(block + y * pitch);
      FDL_UNROLL
      for (int x = 0; x < kBlockSide; ++x) {
        values[y * kBlockSide + x] = static_cast<int>(bytes.byte(x)) - 128;
      }
    }
    jpeg::forward_transform(values);
    FDL_UNROLL
    for (int k = 0; k < kCoefficients; ++k) {
      // The half keeps the product clear of whole numbers, so this divides exactly.
      const int step = table->steps[k];
      const float size = static_cast<float>(std::abs(values[k]) + 4 * step) + 0.5F;
      const int rounded = static_cast<int>(size * table->reciprocals[k]) * step;
      values[k] = values[k] < 0 ? -rounded : rounded;
    }
    jpeg::transform(values, block, pitch);  // What comes from samples is always within its range.
  }

  void on_host() const {
    with_avx2([&] { for_each_cell(*this); });
  }

  uint8_t* samples;
  const Quantizers* table;
  int32_t rows;
  int32_t columns;
};

// A cell is a group of pixels in a row.
struct Combine : Components {
  FDL_INLINE void operator()(int32_t row, int32_t column) const {
    const int32_t left = column * jpeg::kGroupPixels;
    const int32_t count = std::min(width - left, +jpeg::kGroupPixels);
    const uint8_t* lumas = luma + row * pitch + left;
    const int64_t first = row * width + left;
    if (cb == nullptr) {
      for (int k = 0; k < count; ++k) out[first + k] = lumas[k];
      return;
    }
    int blues[jpeg::kGroupPixels];
    int reds[jpeg::kGroupPixels];
    chroma.read_chroma(cb, cr, left, row, blues, reds);
    FDL_UNROLL
    for (int k = 0; k < jpeg::kGroupPixels; ++k) {
      if (k >= count) break;
      const Rgb color = jpeg::to_rgb({lumas[k], blues[k], reds[k]});
      uint8_t* pixel = out + 3 * (first + k);
      pixel[0] = color.red;
      pixel[1] = color.green;
      pixel[2] = color.blue;
    }
  }

  void on_host() const {
    with_avx2([&] { for_each_cell(*this); });
  }

  jpeg::Upsampler chroma;
  uint8_t* out;
  int32_t rows;
  int32_t columns;
};

// `tables` are those of luma and of chroma.
void add_steps(const Plane& plane, const Quantizers* tables,
               Steps<Separate, Quantize, Combine>& steps) {
  const int32_t height = plane.from.height;
  const int32_t width = plane.from.width;
  const int32_t down = div_up(height, 2 * kBlockSide);  // Blocks of chroma.
  const int32_t across = div_up(width, 2 * kBlockSide);
  const int64_t chroma_size = int64_t{down} * across * kCoefficients;
  Components image = {height, width, 2 * across * kBlockSide,
                      steps.scratch<uint8_t>(4 * chroma_size)};
  if (plane.from.channels == 3) {
    image.cb = steps.scratch<uint8_t>(2 * chroma_size);
    image.cr = image.cb + chroma_size;
  }
  steps.add(Separate{image, reinterpret_cast<const uint8_t*>(plane.in), down * kBlockSide,
                     across * kBlockSide});
  steps.add(Quantize{image.luma, tables, 2 * down, 2 * across});
  if (image.cb != nullptr) steps.add(Quantize{image.cb, tables + 1, 2 * down, across});

  jpeg::Frame frame = {};
  frame.components[0] = {.mcu_width_log2 = 1, .mcu_height_log2 = 1};
  frame.components[1] = {.width = static_cast<uint32_t>(div_up(width, 2)),
                         .height = static_cast<uint32_t>(div_up(height, 2))};
  steps.add(Combine{image, jpeg::Upsampler(frame, 1, {{0, down}, {0, across}}),
                    reinterpret_cast<uint8_t*>(plane.out), height,
                    div_up(width, jpeg::kGroupPixels)});
}

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  require_interleaved_bytes(input);
  const SpatialAxes axes(input.type());
  const Numbers qualities = ctx.numbers("quality");
  std::vector<Quantizers> tables(2 * ctx.size());
  const Batch& output = ctx.add_output(input.type(), [&](int64_t i) {
    const int64_t given = qualities.integer(i);
    const auto quality = static_cast<int>(std::clamp<int64_t>(given, 1, 100));
    if (quality != given) {
      ctx.warn("quality", cat("argument 'quality' is ", given, ", which is taken as ", quality));
    }
    for (int k = 0; k < 2; ++k) tables[2 * i + k] = quantizers_for(kStandardQuantizers[k], quality);
    const Planes planes = axes.planes_of(input.shape(i));
    require_fit(planes.channels == 1 || planes.channels == 3, "the image has ", planes.channels,
                " channels, expected 1 or 3");
    require_fit(std::max(planes.height, planes.width) <= kLargestSide &&
                    int64_t{planes.height} * planes.width <= kMostPixels,
                "the image has shape ", input.shape(i), ", expected sides of at most ",
                kLargestSide, " and at most ", kMostPixels, " pixels");
    return input.shape(i);
  });
  if (output.total_bytes() == 0) return;
  const Quantizers* readable = ctx.readable(tables);
  run_steps<Separate, Quantize, Combine>(ctx, axes, input, output,
                                         [&](const Plane& plane, auto& steps) {
                                           add_steps(plane, readable + 2 * plane.sample, steps);
                                         });
}

const Registration kJpegCompressionDistortion(
    Schema("jpeg_compression_distortion",
           "Gives the pixels that saving as JPEG and loading again give in Pillow, with chroma at "
           "half the height and width.")
        .input(interleaved_bytes_input("RGB or gray images or sequences of frames, of uint8."))
        .output({.name = "images", .doc = "The same shapes, type and layout."})
        .arg({.name = "quality",
              .type = ArgType::kInt,
              .doc = "From 1, the worst, to 100. Other values are taken as the nearer of those, "
                     "with a warning.",
              .default_value = 50,
              .per_sample = true})
        .cpu_and_gpu(run));

}  // namespace
}  // namespace feedline::filters
