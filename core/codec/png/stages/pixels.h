// Stage 8: unpacks the window's pixels, converts their colours, and writes them upright.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/luma.h"
#include "codec/placement.h"
#include "codec/png/job.h"
#include "codec/stages/thread_block.h"

namespace feedline::png {

// What convert_pixels does on the host, with a thread for each pixel.
struct WritePixels : ThreadBlock<256> {
  static constexpr uint32_t kPartPixels = 16 * kThreads;

  struct Shared {};

  static uint32_t parts(const Job& job) {
    return div_up(job.window.height * job.window.width, kPartPixels);
  }

  static FDL_INLINE void run(const Job& job, Progress& progress, uint32_t part, Shared&) {
    if (progress.linked == 0) return;
    const auto window = job.window;
    const Raster raster = job.raster;
    const int64_t pixel_bytes = output_channels(job) * (job.wide ? 2 : 1);
    const int64_t upright_width = job.orientation.transpose ? window.height : window.width;
    const Placement<int64_t> placement = place_upright<int64_t>(
        job.orientation, window.width, window.height, pixel_bytes, upright_width * pixel_bytes);
    const uint32_t end = std::min((part + 1) * kPartPixels, window.height * window.width);
    phase([&](uint32_t thread) {
      uint32_t light = 0;
      FDL_NO_UNROLL
      for (uint32_t i = part * kPartPixels + thread; i < end; i += kThreads) {
        const uint32_t y = i / window.width;
        const uint32_t x = i % window.width;
        uint8_t* out = &job.output[placement.origin + x * placement.x_step + y * placement.y_step];
        light |= write_pixel(job, raster, window.x + x, window.y + y, out);
      }
      if (light != 0 && job.must_not_be_black()) atomic_or(progress.has_light, 1);
    });
  }

 private:
  static FDL_INLINE uint32_t output_channels(const Job& job) {
    if (job.output_type == OutputType::kAnyData) return job.raster.channels;
    return job.output_type == OutputType::kGray ? 1 : 3;
  }

  // Returns zero if it has written nothing else.
  static FDL_INLINE uint32_t write_pixel(const Job& job, const Raster& raster, uint32_t x,
                                         uint32_t y, uint8_t* out) {
    const uint32_t pass = raster.pass_of(x, y);
    const uint32_t pitch = job.passes[pass].needed_vectors * kVectorBytes;
    const uint8_t* row = job.unfiltered() + job.passes[pass].unfiltered_offset +
                         (y >> raster.rows_of(pass).shift) * pitch;
    const uint32_t first = (x >> raster.columns_of(pass).shift) * raster.channels;
    const uint32_t dropped_bits = job.must_not_be_black() ? 8 : 0;
    const auto sample = [&](uint32_t c) { return raster.sample(row, first + c) >> dropped_bits; };

    if (job.output_type == OutputType::kAnyData) {
      uint32_t light = 0;
      for (uint32_t c = 0; c < raster.channels; ++c) {
        const uint32_t value = sample(c);
        *out++ = static_cast<uint8_t>(value);
        if (job.wide) *out++ = static_cast<uint8_t>(value >> 8);
        light |= value;
      }
      return light;
    }
    const auto level = static_cast<uint8_t>(sample(0));
    Rgb color = {level, level, level};
    if (job.has_palette) {
      color = job.palette[level];
    } else if (raster.channels >= 3) {
      color = {level, static_cast<uint8_t>(sample(1)), static_cast<uint8_t>(sample(2))};
    }
    if (job.output_type == OutputType::kGray)
      return *out = luma(color.red, color.green, color.blue);
    const bool is_reversed = job.output_type == OutputType::kBgr;
    out[0] = is_reversed ? color.blue : color.red;
    out[1] = color.green;
    out[2] = is_reversed ? color.red : color.blue;
    return color.red | color.green | color.blue;
  }
};

}  // namespace feedline::png
