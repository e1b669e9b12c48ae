// Stage 7: undoes the filters of the rows, as far down and right as the window reaches.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/png/filters.h"
#include "codec/png/job.h"
#include "codec/stages/thread_block.h"

namespace feedline::png {

// A byte needs its neighbours to the left and above. So a thread takes a row, a vector at a time,
// and stays one vector behind the thread above it. A thread block takes a pass, in bands of rows.
// It is bound by arithmetic, in which all five filters take the same path.
struct Unfilter : ThreadBlock<512> {
  struct Shared {
    Words<4> results[2][kThreads];  // Of even and odd steps.
  };

  static uint32_t parts(const Job& job) { return job.raster.pass_count(); }

  static FDL_INLINE void run(const Job& job, Progress& progress, uint32_t part, Shared& shared) {
    if (progress.linked == 0) return;
    const PassJob pass = job.passes[part];
    const uint8_t* filtered = job.filtered() + pass.filtered_offset;
    uint8_t* unfiltered = job.unfiltered() + pass.unfiltered_offset;
    const uint32_t pitch = pass.needed_vectors * kVectorBytes;
    const uint32_t pixel_bytes = job.raster.pixel_bytes();
    phase([&](uint32_t thread) {
      for (uint32_t y = thread; y < pass.row_count; y += kThreads) {
        if (filtered[y * pass.filtered_pitch] <= kPaeth) continue;
        atomic_or(progress.faults, Progress::kUnknownFilter);
      }
    });

    PerThread<Row> rows;
    for (uint32_t top = 0; top < pass.needed_rows; top += kThreads) {
      const uint32_t count = std::min(pass.needed_rows - top, uint32_t{kThreads});
      phase([&](uint32_t thread) {
        if (thread < count) rows[thread].start(filtered + (top + thread) * pass.filtered_pitch);
      });
      FDL_NO_UNROLL
      for (uint32_t step = 0; step + 1 < count + pass.needed_vectors; ++step) {
        phase([&](uint32_t thread) {
          const uint32_t vector = step - thread;  // It wraps around until the thread's turn.
          if (thread >= count || vector >= pass.needed_vectors) return;
          uint8_t* out = unfiltered + (top + thread) * pitch + vector * kVectorBytes;
          Words<4> above{};
          if (thread != 0) {
            above = shared.results[(step + 1) % 2][thread - 1];
          } else if (top != 0) {
            above = load<Words<4>>(out - pitch);
          }
          const Words<4> result = rows[thread].next(above, pixel_bytes);
          shared.results[step % 2][thread] = result;
          store(out, result);
        });
      }
    }
  }

 private:
  class Row {
   public:
    FDL_INLINE void start(const uint8_t* row) {
      filter_ = *row++;
      skew_ = reinterpret_cast<uintptr_t>(row) % kVectorBytes;
      ahead_ = row - skew_ + kVectorBytes;
      low_ = load<Words<4>>(ahead_ - kVectorBytes);
      high_ = load<Words<4>>(ahead_);
      left_ = {};
      corner_ = {};
    }

    FDL_INLINE Words<4> next(Words<4> above, uint32_t pixel_bytes) {
      const Words<4> filtered = take_filtered();
      switch (pixel_bytes) {
        case 1:
          return reconstruct<1>(filtered, above);
        case 2:
          return reconstruct<2>(filtered, above);
        case 3:
          return reconstruct<3>(filtered, above);
        case 4:
          return reconstruct<4>(filtered, above);
        case 6:
          return reconstruct<6>(filtered, above);
        default:
          return reconstruct<8>(filtered, above);
      }
    }

   private:
    // Rows are not aligned, so each vector is cut from two that are.
    FDL_INLINE Words<4> take_filtered() {
      uint32_t words[8];
      FDL_UNROLL
      for (int i = 0; i < 4; ++i) {
        words[i] = low_.word[i];
        words[4 + i] = high_.word[i];
      }
      low_ = high_;
      ahead_ += kVectorBytes;
      high_ = load<Words<4>>(ahead_);
      FDL_UNROLL
      for (int i = 0; i < 6; ++i) words[i] = (skew_ & 8) != 0 ? words[i + 2] : words[i];
      FDL_UNROLL
      for (int i = 0; i < 5; ++i) words[i] = (skew_ & 4) != 0 ? words[i + 1] : words[i];
      Words<4> vector;
      FDL_UNROLL
      for (int i = 0; i < 4; ++i) vector.word[i] = low_bits_at(words[i], words[i + 1], 8 * skew_);
      return vector;
    }

    // No filter, Sub and Up are Paeth with zeros for the neighbours that they do not use.
    template <int kPixelBytes>
    FDL_INLINE Words<4> reconstruct(Words<4> filtered, Words<4> above) {
      const int left_mask = filter_ == kSub || filter_ >= kAverage ? 255 : 0;
      const int corner_mask = filter_ == kPaeth ? 255 : 0;
      FDL_UNROLL
      for (uint32_t& word : above.word) word = filter_ >= kUp ? word : 0;
      int bytes[kVectorBytes];
      Words<4> result{};
      FDL_UNROLL
      for (int i = 0; i < int{kVectorBytes}; ++i) {
        const bool is_first = i < kPixelBytes;
        const int before = (i + kVectorBytes - kPixelBytes) % kVectorBytes;
        const int left = (is_first ? left_.byte(before) : bytes[before]) & left_mask;
        const int corner = (is_first ? corner_.byte(before) : above.byte(before)) & corner_mask;
        const int up = above.byte(i);
        const int nearest = paeth(left, up, corner);
        bytes[i] = (filtered.byte(i) + (filter_ == kAverage ? (left + up) >> 1 : nearest)) & 255;
        result.word[i / 4] |= static_cast<uint32_t>(bytes[i]) << (i % 4 * 8);
      }
      left_ = result;
      corner_ = above;
      return result;
    }

    Words<4> low_;
    Words<4> high_;
    Words<4> left_;    // The last result,
    Words<4> corner_;  // and what was above it.
    const uint8_t* ahead_;
    uint32_t skew_;
    uint32_t filter_;
  };
};

}  // namespace feedline::png
