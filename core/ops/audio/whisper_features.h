// The last step of `whisper_features`, from sums under the mel filters to padded levels.
#pragma once

#include "ops/audio/to_decibels.h"

namespace feedline {

// From [filters, windows] to [filters, length]. The windows that are left out hold only padding.
struct WhisperLevels {
  const float* from = nullptr;
  float* to = nullptr;
  int64_t filters = 0;
  int64_t windows = 0;
  int64_t length = 0;

  FDL_HOST_DEVICE static float common_log(float power) {
    const float level = binary_log(power < 1e-10F ? 1e-10F : power) * 0.301029996F;
    return power <= FLT_MAX ? level : power;
  }

  // `largest` is the largest of the clip's reference_bits.
  FDL_HOST_DEVICE static float lowest_level(int32_t largest) {
    return common_log(std::bit_cast<float>(largest)) - 8;
  }

  FDL_HOST_DEVICE static float of(float power, float lowest) {
    const float level = common_log(power);
    return ((level < lowest ? lowest : level) + 4) * 0.25F;
  }
};

void whisper_levels_on_host(const WhisperLevels& job);
void whisper_levels_on_stream(const std::vector<WhisperLevels>& jobs, Work& work);

}  // namespace feedline
