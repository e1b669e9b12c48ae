#include "codec/png/plan.h"

#include "codec/image_window.h"
#include "codec/png/host.h"
#include "codec/png/image_data.h"

namespace feedline::png {
namespace {

// The stages count bits and bytes in 32 bits, and take the rows and columns one after another.
constexpr size_t kMostFileBytes = 256 << 20;
constexpr int64_t kMostFilteredBytes = 1 << 30;
constexpr int64_t kLongestSide = 1 << 16;

void lay_out_passes(Job& job) {
  const Raster& raster = job.raster;
  uint32_t filtered_offset = 0;
  for (uint32_t i = 0; i < raster.pass_count(); ++i) {
    const uint32_t columns = raster.columns_of(i).count_before(job.window.x + job.window.width);
    const uint32_t rows = raster.rows_of(i).count_before(job.window.y + job.window.height);
    PassJob& pass = job.passes[i];
    pass.filtered_offset = filtered_offset;
    pass.filtered_pitch = 1 + raster.row_bytes(i);
    pass.row_count = raster.row_count(i);
    pass.needed_rows = columns == 0 ? 0 : rows;
    pass.needed_vectors = div_up(raster.bytes_of(columns), kVectorBytes);
    pass.unfiltered_offset = job.unfiltered_bytes;
    filtered_offset += pass.row_count * pass.filtered_pitch;
    job.unfiltered_bytes += pass.needed_rows * pass.needed_vectors * kVectorBytes;
  }
}

}  // namespace

std::optional<Plan> plan_for(FileBytes file, const ImageHeader& header,
                             const DecodeOptions& options, const Rect& window) {
  if (!matches(file) || file.size() > kMostFileBytes ||
      std::max(header.width, header.height) > kLongestSide) {
    return {};
  }
  const Description description = describe(file);
  const int64_t filtered_bytes = description.raster.filtered_bytes();
  // The host warns of an animation.
  if (description.is_animated || filtered_bytes > kMostFilteredBytes) return {};
  const ImageData data(file, filtered_bytes);
  if (!data.is_ordinary()) return {};

  Plan plan{.job = {}, .palette = description.palette};
  uint32_t stream_end = 0;
  for (const FileBytes chunk : data.chunks()) {
    stream_end += chunk.size();
    plan.chunks.push_back({static_cast<uint32_t>(chunk.data() - file.data()), stream_end});
  }
  Job& job = plan.job;
  job.raster = description.raster;
  job.chunk_count = plan.chunks.size();
  job.stream_bytes = stream_end;
  job.filtered_bytes = filtered_bytes;
  const Rect stored = stored_window(header, options, window);
  job.window = {static_cast<uint32_t>(stored.y), static_cast<uint32_t>(stored.x),
                static_cast<uint32_t>(stored.height), static_cast<uint32_t>(stored.width)};
  job.orientation = options.orientation_of(header);
  job.output_type = options.type;
  job.has_palette = header.model == ColorModel::kPalette;
  job.wide = options.wide;
  lay_out_passes(job);
  return plan;
}

}  // namespace feedline::png
