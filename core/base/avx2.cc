#include "base/avx2.h"

#include "base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/avx2.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

namespace feedline::HWY_NAMESPACE {
namespace {

// Better instruction sets have lower numbers.
bool includes_avx2() { return HWY_TARGET <= HWY_AVX2; }

}  // namespace
}  // namespace feedline::HWY_NAMESPACE

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(includes_avx2);

bool has_avx2() { return HWY_DYNAMIC_DISPATCH(includes_avx2)(); }

}  // namespace feedline
#endif
