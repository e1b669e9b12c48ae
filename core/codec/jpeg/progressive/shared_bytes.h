// Shared memory by its 32-bit addresses, for a chain of dependent loads.
#pragma once

#include <cstdint>

#include "codec/stages/intrinsics.h"

namespace feedline::jpeg::progressive {

// Given arrays and indices, the compiler puts seven instructions between the two loads of a
// refinement's step: it adds the arrays' base and widens each byte twice. This leaves two.
class SharedBytes {
 public:
  // All accesses lie within the object.
  FDL_INLINE explicit SharedBytes(void* object) : object_(static_cast<uint8_t*>(object)) {}

  FDL_INLINE uint32_t address_of(const void* member) const {
#ifdef __CUDA_ARCH__
    return static_cast<uint32_t>(__cvta_generic_to_shared(member));
#else
    return static_cast<uint32_t>(static_cast<const uint8_t*>(member) - object_);
#endif
  }

  // It must not be an ld.volatile. A loop with one yields to the warp's idle threads in every turn,
  // and takes twice as long.
  FDL_INLINE uint32_t byte(uint32_t address) const {
#ifdef __CUDA_ARCH__
    uint32_t value;
    asm volatile("ld.shared.u8 %0, [%1];" : "=r"(value) : "r"(address) : "memory");
    return value;
#else
    return object_[address];
#endif
  }

  FDL_INLINE void set_word(uint32_t address, uint32_t value) const {
#ifdef __CUDA_ARCH__
    asm volatile("st.shared.u32 [%0], %1;" : : "r"(address), "r"(value) : "memory");
#else
    store(object_ + address, value);
#endif
  }

 private:
  uint8_t* object_;
};

}  // namespace feedline::jpeg::progressive
