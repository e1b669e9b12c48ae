// What a decoder left out of a file that it did not refuse, so that the operator can warn of it.
#pragma once

#include <cstdint>
#include <string>

#include "base/error.h"

namespace feedline {

enum class Omission : uint8_t {
  kNone,
  kMissingPixels,
  kDamagedPixels,
  kLaterImages,
  kClippedValues,
  kLowBytes,
  kExtraChannels,
  kMissingAudio,
  kDamagedAudio,
  kUncountedAudio,
  kOtherStreams,
};

// The rest of a sentence that starts with the file's name.
const char* describe(Omission omission);

// The refusal of an image that ends before its last pixel, but that `allow_truncated` can decode.
class TruncatedImage : public Error {
 public:
  explicit TruncatedImage(const std::string& cause)
      : Error(Status::kBadData, cause + "; allow_truncated=true decodes the part that is there") {}
};

}  // namespace feedline
