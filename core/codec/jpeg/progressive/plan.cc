#include "codec/jpeg/progressive/plan.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "codec/image_window.h"
#include "codec/jpeg/host.h"

namespace feedline::jpeg::progressive {
namespace {

// Gives each scan the place of its results, and each component that is refined that of its masks.
void lay_out_results(Script& script, Job& job) {
  uint32_t with_masks = 0;
  for (Scan& scan : script.scans) {
    if (scan.is_dc()) {
      scan.first_result = job.dc_sum_count;
      if (!scan.refines) job.dc_sum_count += scan.mcu_count * scan.blocks_per_mcu;
      continue;
    }
    const int c = std::countr_zero(scan.components);
    scan.first_result = job.start_count;
    job.start_count += job.plane_blocks[c].size();
    if (scan.refines && (with_masks & scan.components) == 0) {
      with_masks |= scan.components;
      job.first_mask[c] = job.mask_count;
      job.mask_count += scan.mcu_count;
    }
  }
}

}  // namespace

std::optional<Plan> plan_for(FileBytes file, const ImageHeader& header,
                             const DecodeOptions& options, const Rect& window) {
  if (!matches(file) || options.wide) return std::nullopt;
  std::optional<Script> script = read_script(file);
  if (!script) return std::nullopt;
  Plan plan = {std::move(*script)};
  Picture& picture = plan.job;
  picture = describe_picture({.frame = &plan.script.frame,
                              .output_type = options.type,
                              .orientation = options.orientation_of(header),
                              .window = stored_window(header, options, window)});
  plan.job.scan_count = plan.script.scans.size();
  plan.job.code_count = plan.script.codes.size();
  plan.job.chunk_count = plan.script.chunks.size();
  plan.job.stream_bytes = plan.script.stream_bytes;
  lay_out_results(plan.script, plan.job);
  return plan;
}

// Fitted to an H200. The scans run side by side, so the slowest one counts.
int64_t latency_of(const Script& script) {
  constexpr int64_t kOtherStages = 100;
  int64_t slowest = 0;  // In nanoseconds.
  for (const Scan& scan : script.scans) {
    if (scan.is_dc() && scan.refines) continue;
    const int64_t bits = scan.end - scan.begin;
    const int64_t blocks = int64_t{scan.mcu_count} * scan.blocks_per_mcu;
    slowest = std::max(slowest, scan.refines ? 9 * bits + 70 * blocks : 6 * bits + 30 * blocks);
  }
  return kOtherStages + slowest / 1000;
}

}  // namespace feedline::jpeg::progressive
