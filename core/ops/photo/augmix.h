// Mixing an image with the results of its chains, as AugMix does.
#pragma once

#include <vector>

#include "ops/photo/edit.h"

namespace feedline {
class Work;
}

namespace feedline::photo {

constexpr int kMostChains = 16;

// The libraries agree on the weights, and differ in where they cut values to whole levels.
enum class Mixing : uint8_t {
  kAtOnce,       // torchvision: `share` weighs the original, and `weights` the chains.
  kChainsFirst,  // timm: `weights` mix the chains, and `share` weighs that against the original.
  kOneByOne,     // timm's `blended`: each weight is of a chain against all that came before.
};

struct Mixture {
  const uint8_t* original = nullptr;
  const uint8_t* chains[kMostChains] = {};  // Their results.
  uint8_t* out = nullptr;
  int64_t elements = 0;
  Mixing mixing = Mixing::kAtOnce;
  int32_t width = 0;
  float share = 0;
  float weights[kMostChains] = {};

  FDL_HOST_DEVICE void mix(int64_t index) const {
    int level = original[index];
    float sum = mixing == Mixing::kAtOnce ? share * static_cast<float>(level) : 0;
    for (int k = 0; k < width; ++k) {
      const int edited = chains[k][index];
      if (mixing == Mixing::kOneByOne) level = blend(level, edited, weights[k]);
      sum += weights[k] * static_cast<float>(edited);
    }
    if (mixing == Mixing::kAtOnce) level = truncated_level(sum);
    if (mixing == Mixing::kChainsFirst) level = blend(level, truncated_level(sum), share);
    out[index] = static_cast<uint8_t>(level);
  }
};

void mix_on_stream(const std::vector<Mixture>& mixtures, Work& work);

}  // namespace feedline::photo
