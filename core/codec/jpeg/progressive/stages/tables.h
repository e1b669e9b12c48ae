// Stage 2: builds the lookup table of each Huffman code.
#pragma once

#include <cstdint>

#include "codec/jpeg/progressive/job.h"
#include "codec/stages/thread_block.h"

namespace feedline::jpeg::progressive {

// Nearly every scan has codes of its own, and a table is nine times the size of its code.
struct BuildTables : ThreadBlock<256> {
  using Shared = CodeTable;

  static uint32_t parts(const Job& job) { return job.code_count; }

  static FDL_INLINE void run(const Job& job, Progress&, uint32_t index, CodeTable& table) {
    const HuffmanCode& code = job.codes[index];
    phase([&](uint32_t thread) {
      static_assert(sizeof(code.symbols) == kThreads);
      table.symbols[thread] = code.symbols[thread];
      if (thread == 0) set_limits(code, table);
    });
    phase([&](uint32_t thread) {
      for (uint32_t i = thread; i < 1 << CodeTable::kQuickBits; i += kThreads) {
        const Code found = table.search<1>(i << (32 - CodeTable::kQuickBits));
        table.quick[i] = found.length() <= CodeTable::kQuickBits ? found.packed : 0;
      }
    });
    phase(
        [&](uint32_t thread) { copy_vectors(&job.tables[index], &table, sizeof(table), thread); });
  }

 private:
  static FDL_INLINE void set_limits(const HuffmanCode& code, CodeTable& table) {
    uint32_t first_code = 0;
    uint32_t first_symbol = 0;
    FDL_UNROLL
    for (uint32_t i = 0; i < kMaxCodeBits; ++i) {
      const uint32_t count = code.counts[i];
      table.offsets[i] = first_symbol - first_code;
      table.limits[i] = (first_code + count) << (kMaxCodeBits - 1 - i);
      first_symbol += count;
      first_code = (first_code + count) * 2;
    }
  }
};

}  // namespace feedline::jpeg::progressive
