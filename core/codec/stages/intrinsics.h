// The GPU instructions that the stages rely on, each with its equivalent on the host.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "base/host_device.h"

#ifdef __CUDA_ARCH__
#define FDL_UNROLL _Pragma("unroll")
#define FDL_NO_UNROLL _Pragma("unroll 1")
#define FDL_INLINE __host__ __device__ __forceinline__
#else
#define FDL_UNROLL
#define FDL_NO_UNROLL
#define FDL_INLINE FDL_HOST_DEVICE inline
#endif

namespace feedline {

// Words that move in one aligned access.
template <int kCount>
struct alignas(4 * kCount) Words {
  FDL_INLINE uint32_t byte(int index) const {
#ifdef __CUDA_ARCH__
    return __byte_perm(word[index / 4], 0, 0x4440 + index % 4);
#else
    return (word[index / 4] >> (index % 4 * 8)) & 255;
#endif
  }

  uint32_t word[kCount];
};

inline constexpr uint32_t kVectorBytes = sizeof(Words<4>);

template <class T>
FDL_INLINE T load(const void* from) {
#ifdef __CUDA_ARCH__
  return *static_cast<const T*>(from);
#else
  T value;
  std::memcpy(&value, __builtin_assume_aligned(from, alignof(T)), sizeof(T));
  return value;
#endif
}

template <class T>
FDL_INLINE void store(void* to, const T& value) {
#ifdef __CUDA_ARCH__
  *static_cast<T*>(to) = value;
#else
  std::memcpy(__builtin_assume_aligned(to, alignof(T)), &value, sizeof(T));
#endif
}

// Keeps one thread's accesses of different types to the same memory in order.
FDL_INLINE void compiler_fence() { asm volatile("" ::: "memory"); }

// The 32 bits that start `position % 32` bits into `high` and go on in `low`.
FDL_INLINE uint32_t bits_at(uint32_t high, uint32_t low, uint32_t position) {
#ifdef __CUDA_ARCH__
  return __funnelshift_l(low, high, position);
#else
  return static_cast<uint32_t>((uint64_t{high} << 32 | low) << (position % 32) >> 32);
#endif
}

// The same for bits that count from the lowest: they start in `low`, and go on in `high`.
FDL_INLINE uint32_t low_bits_at(uint32_t low, uint32_t high, uint32_t position) {
#ifdef __CUDA_ARCH__
  return __funnelshift_r(low, high, position);
#else
  return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> (position % 32));
#endif
}

FDL_INLINE uint32_t reverse_bits(uint32_t word) {
#ifdef __CUDA_ARCH__
  return __brev(word);
#else
  word = __builtin_bswap32(word);
  word = (word & 0x0f0f0f0f) << 4 | (word >> 4 & 0x0f0f0f0f);
  word = (word & 0x33333333) << 2 | (word >> 2 & 0x33333333);
  return (word & 0x55555555) << 1 | (word >> 1 & 0x55555555);
#endif
}

FDL_INLINE uint32_t swap_bytes(uint32_t word) {
#ifdef __CUDA_ARCH__
  return __byte_perm(word, 0, 0x0123);
#else
  return __builtin_bswap32(word);
#endif
}

FDL_INLINE int lowest_set_bit(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(bits)) - 1;
#else
  return std::countr_zero(bits);
#endif
}

FDL_INLINE uint32_t count_set_bits(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return std::popcount(bits);
#endif
}

FDL_INLINE uint8_t clamp_to_byte(int value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  return static_cast<uint8_t>(__vimin_s32_relu(value, 255));
#else
  return static_cast<uint8_t>(std::min(std::max(value, 0), 255));
#endif
}

// Four values, each clamped to a byte, in memory order.
FDL_INLINE uint32_t pack_bytes(const int* values) {
  uint32_t packed = 0;
#ifdef __CUDA_ARCH__
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(packed) : "r"(values[3]), "r"(values[2]));
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(packed) : "r"(values[1]), "r"(values[0]));
#else
  for (int i = 0; i < 4; ++i) packed |= uint32_t{clamp_to_byte(values[i])} << (8 * i);
#endif
  return packed;
}

// The host runs one thread at a time, so its atomics are plain. Returns the earlier value.
FDL_INLINE uint32_t atomic_add(uint32_t& target, uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&target, value);
#else
  return (target += value) - value;
#endif
}

FDL_INLINE void atomic_or(uint32_t& target, uint32_t value) {
#ifdef __CUDA_ARCH__
  atomicOr(&target, value);
#else
  target |= value;
#endif
}

FDL_INLINE void atomic_min(uint32_t& target, uint32_t value) {
#ifdef __CUDA_ARCH__
  atomicMin(&target, value);
#else
  target = std::min(target, value);
#endif
}

// A pointer to global memory. The compiler cannot tell that of a pointer that it loads from a
// descriptor, and would order every access through it with those to shared memory.
template <class T>
struct Global {
  FDL_INLINE T* get() const {
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(pointer));
#endif
    return pointer;
  }
  FDL_INLINE T& operator[](size_t index) const { return get()[index]; }

  T* pointer;
};

}  // namespace feedline
