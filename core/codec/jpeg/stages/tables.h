// Stage 1: builds the lookup tables of each pair of Huffman codes.
#pragma once

#include <cstdint>

#include "codec/jpeg/image_job.h"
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
      for (uint32_t i = thread; i < kSkimTableWords - kAcEntries; i += kThreads) {
        const Step step =
            i < kDcEntries ? step_at(shared.codes.dc, true, i << kDcDroppedBits) : Step{0};
        table[kAcEntries + i] = step.packed | step.packed << 16;
      }
    });
    phase([&](uint32_t thread) {
      for (uint32_t i = thread; i < kAcEntries; i += kThreads) {
        job.ac_tables[pair].steps[i] = shared.ac_steps[i];
        table[i] = shared.ac_steps[i] | several_steps_at(shared.ac_steps, i).packed << 16;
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

  static FDL_INLINE Step several_steps_at(const uint16_t* steps, uint32_t index) {
    constexpr uint32_t kMaxAdvanceBefore = 15;
    const Step first{steps[index]};
    uint32_t bits = first.bits();
    uint32_t advance = first.advance();
    uint32_t advance_before = 0;
    while (first.packed != 0 && index < kCoarseEntries && bits < kCoarseBits &&
           advance <= kMaxAdvanceBefore) {
      const Step next{steps[table_index(window_at(index) << bits)]};
      if (next.packed == 0 || bits + next.code_bits() > kCoarseBits) break;
      advance_before = advance;
      advance += next.advance();
      bits += next.bits();
    }
    return Step::of(bits, advance_before, advance);
  }
};

}  // namespace feedline::jpeg
