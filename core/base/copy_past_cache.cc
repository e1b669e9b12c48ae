#include "base/copy_past_cache.h"

#include <emmintrin.h>

#include <algorithm>
#include <cstdint>

namespace feedline {
namespace {

constexpr size_t kLeastBytes = 8 << 10;
constexpr size_t kLine = 64;
constexpr size_t kPrefetchAhead = 8 * kLine;

// So many stretches are copied side by side, as the hardware prefetches each only within a page.
constexpr size_t kStretches = 4;

void copy_line(const char* from, char* to) {
  for (size_t at = 0; at < kLine; at += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
  }
}

}  // namespace

void copy_past_cache(std::string_view from, void* to) {
  char* next = static_cast<char*>(to);
  if (from.size() >= kLeastBytes) {
    const size_t lead = -reinterpret_cast<uintptr_t>(next) % kLine;
    next += from.copy(next, lead);
    from.remove_prefix(lead);
    const size_t stretch = from.size() / (kStretches * kLine) * kLine;
    for (size_t offset = 0; offset < stretch; offset += kLine) {
      for (size_t at = offset; at < kStretches * stretch; at += stretch) {
        __builtin_prefetch(from.data() + std::min(at + kPrefetchAhead, from.size()), 0, 2);
        copy_line(from.data() + at, next + at);
      }
    }
    _mm_sfence();  // Such stores are not ordered by the locks that hand the bytes on.
    next += kStretches * stretch;
    from.remove_prefix(kStretches * stretch);
  }
  std::ranges::copy(from, next);
}

}  // namespace feedline
