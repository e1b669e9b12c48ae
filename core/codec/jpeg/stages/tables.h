// Stage 1: builds the lookup tables of each pair of Huffman codes.
#pragma once

#include <cstdint>

#include "codec/jpeg/image_job.h"
#include "codec/jpeg/skim_entry.h"
#include "codec/stages/thread_block.h"

namespace feedline::jpeg {

// Most photos have codes of their own, and the tables are 20 times the size of the codes: the GPU
// builds them faster than the host could upload them. One block for each pair.
struct BuildTables : ThreadBlock<256> {
  struct Shared {
    CodePair codes;
    uint16_t ac_steps[kAcEntries];
  };

  static uint32_t parts(const ImageJob& job) { return job.frame.pair_count; }

  static FDL_INLINE void run(const ImageJob& job, Progress& progress, uint32_t pair,
                             Shared& shared) {
    uint32_t* table = &job.skim_tables[pair * kSkimTableWords];
    phase([&](uint32_t thread) {
      if (pair == 0 && thread == 0) progress = {};
      const auto* from = reinterpret_cast<const uint8_t*>(&job.frame.pairs[pair]);
      auto* to = reinterpret_cast<uint8_t*>(&shared.codes);
      for (uint32_t i = thread; i < sizeof(CodePair); i += kThreads) to[i] = from[i];
    });
    phase([&](uint32_t thread) {
      for (uint32_t i = thread; i < kAcEntries; i += kThreads) {
        shared.ac_steps[i] = step_at(shared.codes.ac, false, i).packed;
      }
    });
    phase([&](uint32_t thread) {
      for (uint32_t i = thread; i < kAcEntries; i += kThreads) {
        job.ac_tables[pair].steps[i] = shared.ac_steps[i];
        const Stride one = Stride::of({shared.ac_steps[i]}, false);
        table[i] = SkimEntry::of(one, extended(one, shared.ac_steps, i, kCoarseBits)).packed;
      }
      for (uint32_t i = thread; i < kSkimTableWords - kAcEntries; i += kThreads) {
        const uint32_t index = i << kDcDroppedBits;
        const Step step = i < kDcEntries ? step_at(shared.codes.dc, true, index) : Step{0};
        const Stride several =
            extended(Stride::of(step, true), shared.ac_steps, index, kCoarseBits - kDcDroppedBits);
        table[kAcEntries + i] = SkimEntry::of_dc(step, several).packed;
      }
    });
  }

 private:
  // The smallest window that has this index.
  static FDL_INLINE uint32_t window_at(uint32_t index) {
    return index < kCoarseEntries ? index << (32 - kCoarseBits)
                                  : (index - kCoarseEntries + kFirstFineCode) << kMaxCodeBits;
  }

  static FDL_INLINE Step step_at(const HuffmanCode& code, bool is_dc, uint32_t index) {
    const uint32_t known_bits =
        (index < kCoarseEntries ? kCoarseBits : kMaxCodeBits) - (is_dc ? kDcDroppedBits : 0);
    const Step step = search_code(code, is_dc, window_at(index));
    // Unused codes come last, so if the smallest window has no code, the others have none.
    return step.advance() == Step::kNoSuchCode || step.code_bits() <= known_bits ? step : Step{0};
  }

  // Adds to the first code of an index those AC codes that lie within its known bits.
  static FDL_INLINE Stride extended(Stride all, const uint16_t* ac_steps, uint32_t index,
                                    uint32_t known_bits) {
    while (all.packed != 0 && index < kCoarseEntries && all.bits() < known_bits &&
           all.places() < kCoefficients) {
      const Step step{ac_steps[table_index(window_at(index) << all.bits())]};
      if (step.packed == 0 || all.bits() + step.code_bits() > known_bits) break;
      const Stride longer{all.packed + Stride::of(step, false).packed};
      if ((longer.places() & kCoefficients) != 0) break;
      all = longer;
    }
    return all;
  }
};

}  // namespace feedline::jpeg
