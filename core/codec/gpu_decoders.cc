#include "codec/gpu_decoders.h"

#include <vector>

#include "codec/jpeg/progressive/gpu_decoder.h"
#include "codec/png/gpu_decoder.h"

namespace feedline {

std::span<const GpuDecoderKind> gpu_decoder_kinds() {
  static const auto* const kinds = new std::vector<GpuDecoderKind>{
      {jpeg::make_progressive_decoder, 80},
      {png::make_gpu_decoder, 6},
  };
  return *kinds;
}

}  // namespace feedline
