// What the host and device code of `random.coin_flip` share.
#pragma once

#include <vector>

#include "data/element.h"
#include "device/work.h"
#include "op/random.h"

namespace feedline {

// The flips of one sample.
struct Coins {
  Random random;
  double probability;
  void* out;
  int64_t count;

  FDL_HOST_DEVICE void flip(int64_t index, DType dtype) const {
    const bool heads = random.uniform_at(index) < probability;
    visit_dtype(dtype, [&](auto zero) {
      static_cast<decltype(zero)*>(out)[index] = convert<decltype(zero)>(heads);
    });
  }
};

void flip_on_stream(const std::vector<Coins>& samples, DType dtype, Work& work);

}  // namespace feedline
