// Stage 4: checks every scan, and records what a thread needs to decode any block of the window.
#pragma once

#include <cstdint>

#include "codec/jpeg/progressive/index_ac.h"
#include "codec/jpeg/progressive/index_dc.h"
#include "codec/jpeg/progressive/job.h"

namespace feedline::jpeg::progressive {

// One thread block for each scan. A scan may wait for earlier ones, and a GPU starts thread blocks
// in any order. So each draws the file's next scan when it starts, and whatever it waits for is
// then running or done.
struct IndexScans : ScanThreads {
  struct Shared {
    union {
      DcIndexer::Shared dc;
      AcIndexer::Shared ac;
    };
    uint32_t index;
  };

  static uint32_t parts(const Job& job) { return job.scan_count; }

  static FDL_INLINE void run(const Job& job, Progress& progress, uint32_t, Shared& shared) {
    phase([&](uint32_t thread) {
      if (thread == 0) shared.index = atomic_add(progress.scans_drawn, 1);
    });
    const Scan& scan = job.scans[shared.index];
    if (!scan.is_dc()) {
      AcIndexer(job, progress, shared.index, shared.ac).run();
    } else if (!scan.refines) {
      DcIndexer(job, progress, scan, shared.dc).run();
    }
  }
};

}  // namespace feedline::jpeg::progressive
