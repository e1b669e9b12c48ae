#include "codec/omission.h"

namespace feedline {

const char* describe(Omission omission) {
  switch (omission) {
    case Omission::kMissingPixels:
      return "is cut short, and the pixels that it lacks are filled in";
    case Omission::kDamagedPixels:
      return "is damaged, so some of its pixels are wrong or gray";
    case Omission::kLaterImages:
      return "has several frames or pages, and only the first is decoded";
    case Omission::kClippedValues:
      return "holds numbers that are cut to whole ones from 0 to 255; output_type any_data keeps "
             "whole numbers up to 65535";
    case Omission::kLowBytes:
      return "comes out black, as only the high byte of its 16-bit values is kept; output_type "
             "any_data with dtype uint16 keeps both";
    case Omission::kExtraChannels:
      return "has more than four channels, and the further ones are dropped";
    case Omission::kMissingAudio:
      return "is cut short, so its clip is shorter than it should be";
    case Omission::kDamagedAudio:
      return "is damaged, and what cannot be decoded is left out of its clip";
    case Omission::kUncountedAudio:
      return "goes on past the length in its header, and the rest is left out of its clip";
    case Omission::kOtherStreams:
      return "has several streams side by side, and only the first is decoded";
    case Omission::kNone:
      break;
  }
  return "is decoded in full";
}

}  // namespace feedline
