#include "ops/video/convert.h"

#include <algorithm>
#include <cstring>

#include "base/avx2.h"

namespace feedline {
namespace {

// Makes a map of one that takes plain components, and does not round.
LevelMap map_of(const double (&rows)[3][4]) {
  LevelMap map;
  for (int c = 0; c < 3; ++c) {
    map.rows[c][0] = static_cast<float>(rows[c][0]);
    map.rows[c][1] = static_cast<float>(rows[c][1] / kChromaScale);
    map.rows[c][2] = static_cast<float>(rows[c][2] / kChromaScale);
    map.rows[c][3] = static_cast<float>(rows[c][3] + 0.5);
  }
  return map;
}

bool is_gray(const YuvFrame& frame) { return frame.planes[1].data == nullptr; }

// The chroma rows and columns that a window's pixels lie between, even beyond the frame's edges.
Rect chroma_around(const FrameJob& job) {
  const auto first = [&](bool vertical, int64_t pixel) {
    return chroma_tap(job.frame, vertical, static_cast<int32_t>(pixel)).first;
  };
  const auto& [y, x, height, width] = job.window;
  return {first(true, y), first(false, x), first(true, y + height - 1) + 2 - first(true, y),
          first(false, x + width - 1) + 2 - first(false, x)};
}

// The part of a plane that a job reads.
Rect part_read(const FrameJob& job, int component) {
  if (job.frame.planes[component].data == nullptr) return {};
  if (component == 0) return job.window;
  const auto within = [&](bool vertical, int64_t index) {
    return chroma_within(job.frame, vertical, static_cast<int32_t>(index));
  };
  const auto [y, x, height, width] = chroma_around(job);
  return {within(true, y), within(false, x), within(true, y + height - 1) + 1 - within(true, y),
          within(false, x + width - 1) + 1 - within(false, x)};
}

// Converts a row at a time, in loops that vectorize.
class RowConverter {
 public:
  explicit RowConverter(const FrameJob& job)
      : job_(job),
        frame_(job.frame),
        width_(job.window.width),
        around_(chroma_around(job)),
        upper_(around_.width + 1),
        lower_(around_.width + 1),
        levels_(3 * width_) {
    for (std::vector<float>& component : components_) component.resize(width_);
  }

  void convert(int64_t row) {
    const auto y = static_cast<int32_t>(job_.window.y + row);
    if (frame_.planes[0].data != nullptr) load(0, y, job_.window.x, width_, components_[0].data());
    for (int component = 1; component < 3 && !is_gray(frame_); ++component) {
      blend_rows(component, chroma_tap(frame_, true, y));
      spread_columns(components_[component].data());
    }
    if (job_.divisor == 0 && job_.column_step == 3 && job_.channels == 3) {
      return map_colors(reinterpret_cast<uint8_t*>(job_.out) + row * job_.row_step);
    }
    map_colors(levels_.data());
    const FrameJob job = job_;
    for (int64_t x = 0; x < width_; ++x) {
      for (int c = 0; c < job.channels; ++c) {
        job.store(row * job.row_step + x * job.column_step + c, levels_[3 * x + c]);
      }
    }
  }

 private:
  void load(int component, int64_t y, int64_t x, int64_t count, float* __restrict to) const {
    const auto [data, row_bytes, step] = frame_.planes[component];
    const uint8_t* __restrict from = data + y * row_bytes + x * step;
    if (frame_.depth > 8) {
      for (int64_t i = 0; i < count; ++i) {
        to[i] = static_cast<float>(from[i * step] | from[i * step + 1] << 8);
      }
    } else if (step == 1) {
      for (int64_t i = 0; i < count; ++i) to[i] = from[i];
    } else {
      for (int64_t i = 0; i < count; ++i) to[i] = from[i * step];
    }
  }

  // Into `upper_`, with the frame's edges repeated.
  void blend_rows(int component, ChromaTap tap) {
    const Rect part = part_read(job_, component);
    float* __restrict upper = &upper_[part.x - around_.x];
    float* __restrict lower = lower_.data();
    load(component, chroma_within(frame_, true, tap.first), part.x, part.width, upper);
    load(component, chroma_within(frame_, true, tap.first + 1), part.x, part.width, lower);
    const auto weight = static_cast<float>(tap.weight);
    for (int64_t i = 0; i < part.width; ++i) upper[i] = (8 - weight) * upper[i] + weight * lower[i];
    std::fill(upper_.data(), upper, upper[0]);
    std::fill(upper + part.width, upper_.data() + upper_.size(), upper[part.width - 1]);
  }

  void spread_columns(float* __restrict to) const {
    const auto tap_of = [&](int64_t i) {
      return chroma_tap(frame_, false, static_cast<int32_t>(job_.window.x + i));
    };
    const auto between = [](const float* pair, float weight) {
      return (8 - weight) * pair[0] + weight * pair[1];
    };
    int64_t done = 0;
    if (frame_.shift_x == 1) {
      const float* even = &upper_[tap_of(0).first - around_.x];
      const float* odd = &upper_[tap_of(1).first - around_.x];
      const auto even_weight = static_cast<float>(tap_of(0).weight);
      const auto odd_weight = static_cast<float>(tap_of(1).weight);
      const int64_t pairs = width_ / 2;
      for (int64_t i = 0; i < pairs; ++i) {
        to[2 * i] = between(even + i, even_weight);
        to[2 * i + 1] = between(odd + i, odd_weight);
      }
      done = 2 * pairs;
    }
    for (int64_t i = done; i < width_; ++i) {
      const ChromaTap tap = tap_of(i);
      to[i] = between(&upper_[tap.first - around_.x], static_cast<float>(tap.weight));
    }
  }

  void map_colors(uint8_t* __restrict to) const {
    const LevelMap colors = job_.colors;
    const float* y = components_[0].data();
    const float* cb = components_[1].data();
    const float* cr = components_[2].data();
    const int64_t width = width_;
    for (int64_t i = 0; i < width; ++i) {
      for (int c = 0; c < 3; ++c) to[3 * i + c] = colors.level(c, y[i], cb[i], cr[i]);
    }
  }

  const FrameJob& job_;
  const YuvFrame& frame_;
  int64_t width_;
  Rect around_;
  std::vector<float> upper_;
  std::vector<float> lower_;
  std::vector<float> components_[3];
  std::vector<uint8_t> levels_;
};

int64_t pixels_of(const std::vector<FrameJob>& jobs) {
  int64_t pixels = 0;
  for (const FrameJob& job : jobs) pixels += job.window.height * job.window.width;
  return pixels;
}

int64_t row_bytes_to_upload(const FrameJob& job, int component) {
  const int64_t width = part_read(job, component).width;
  if (width == 0 || job.frame.is_on_gpu) return 0;
  return (width - 1) * job.frame.planes[component].step + (job.frame.depth > 8 ? 2 : 1);
}

}  // namespace

LevelMap map_to_rgb(const YuvFrame& frame) {
  const double unit = 1 << (frame.depth - 8);
  const double whole = (1 << frame.depth) - 1;
  if (frame.matrix == ColorMatrix::kRgb) {
    return map_of({{255 / whole, 0, 0, 0}, {0, 255 / whole, 0, 0}, {0, 0, 255 / whole, 0}});
  }
  // The shares of red and of blue in luma, in the order of ColorMatrix.
  constexpr double kShares[][2] = {
      {0.299, 0.114}, {0.2126, 0.0722}, {0.2627, 0.0593}, {0.212, 0.087}, {0.30, 0.11}};
  const auto [red, blue] = kShares[static_cast<int>(frame.matrix)];
  const double luma = 255 / (frame.is_full_range ? whole : 219 * unit);
  const double chroma = is_gray(frame) ? 0 : 255 / (frame.is_full_range ? whole : 224 * unit);
  const double cr = 2 * (1 - red) * chroma;
  const double cb = 2 * (1 - blue) * chroma;
  const double green = 1 - red - blue;
  double rows[3][4] = {{luma, 0, cr}, {luma, -cb * blue / green, -cr * red / green}, {luma, cb, 0}};
  const double black = frame.is_full_range ? 0 : 16 * unit;
  for (double* row : rows) row[3] = -luma * black - (row[1] + row[2]) * 128 * unit;
  return map_of(rows);
}

LevelMap map_to_components(const YuvFrame& frame) {
  const double scale = 1.0 / (1 << (frame.depth - 8));
  const double neutral = is_gray(frame) ? 128 : 0;
  return map_of({{scale, 0, 0, 0}, {0, scale, 0, neutral}, {0, 0, scale, neutral}});
}

LevelMap map_to_constant(const std::array<uint8_t, 3>& levels) {
  LevelMap map;
  for (int c = 0; c < 3; ++c) map.rows[c][3] = levels[c];
  return map;
}

void upload_windows(RunContext& ctx, FrameJobs& jobs) {
  std::vector<int64_t> starts(ctx.size() + 1);
  for (int64_t i = 0; i < ctx.size(); ++i) {
    starts[i + 1] = starts[i];
    for (const FrameJob& job : jobs[i]) {
      for (int c = 0; c < 3; ++c)
        starts[i + 1] += part_read(job, c).height * row_bytes_to_upload(job, c);
    }
  }
  const int64_t bytes = starts.back();
  if (bytes == 0) return;
  Work& work = ctx.work();
  auto* staged = work.scratch<uint8_t>(bytes, MemoryKind::kPinned);
  auto* uploaded = work.scratch<uint8_t>(bytes);
  const auto stage = [&](int64_t i) {
    int64_t at = starts[i];
    for (FrameJob& job : jobs[i]) {
      for (int c = 0; c < 3; ++c) {
        const Rect part = part_read(job, c);
        const int64_t length = row_bytes_to_upload(job, c);
        if (length == 0) continue;
        Plane& plane = job.frame.planes[c];
        const uint8_t* from = plane.data + part.y * plane.row_bytes + part.x * plane.step;
        plane.data = uploaded + (at - part.y * length - part.x * plane.step);
        for (int64_t y = 0; y < part.height; ++y, at += length) {
          std::memcpy(staged + at, from + y * plane.row_bytes, length);
        }
        plane.row_bytes = length;
      }
    }
  };
  ctx.for_each_sample_in_parallel(stage, [&](int64_t i) { return starts[i + 1] - starts[i]; });
  work.copy(uploaded, staged, bytes);
  if (Traffic* traffic = work.traffic()) {
    traffic->count(MemoryKind::kPinned, MemoryKind::kDevice, bytes);
  }
}

void convert_frames(RunContext& ctx, const FrameJobs& jobs) {
  if (ctx.on_gpu()) {
    std::vector<FrameJob> all;
    ctx.for_each_sample([&](int64_t i) { all.insert(all.end(), jobs[i].begin(), jobs[i].end()); });
    return convert_on_stream(all, ctx.work());
  }
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) {
        for (const FrameJob& job : jobs[i]) {
          RowConverter converter(job);
          with_avx2([&] {
            for (int64_t row = 0; row < job.window.height; ++row) converter.convert(row);
          });
        }
      },
      [&](int64_t i) { return 5 * pixels_of(jobs[i]); });
}

}  // namespace feedline
