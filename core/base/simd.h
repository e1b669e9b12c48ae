// The instruction sets that Highway compiles for. Include it before any header of Highway.
#pragma once

// Each one costs a compilation of every vectorized file, so there are three: the baseline of
// x86-64, AVX2 and AVX-512. Highway chooses among them at run time.
#define HWY_DISABLED_TARGETS (~(HWY_SCALAR | HWY_EMU128 | HWY_SSE2 | HWY_AVX2 | HWY_AVX3))
