#include "library.h"

#include <algorithm>

namespace feedline::media {

const CuvidFunctions& cuvid() {
  static const CuvidFunctions* const functions = [] {
    CuvidFunctions* loaded = nullptr;
    cuvid_load_functions(&loaded, nullptr);
    return loaded;
  }();
  if (functions == nullptr) {
    fail(Status::kCuda,
         "the driver's libnvcuvid.so.1 cannot be loaded; a container gets it with "
         "NVIDIA_DRIVER_CAPABILITIES=compute,utility,video");
  }
  return *functions;
}

void check_cuvid(CUresult result, const char* action) {
  if (result == CUDA_SUCCESS) return;
  fail(Status::kCuda, "NVDEC failed to ", action, ", with CUDA error ", static_cast<int>(result));
}

CUVIDDECODECAPS capabilities_for(cudaVideoCodec codec, unsigned bits_over_8) {
  CUVIDDECODECAPS capabilities = {.eCodecType = codec,
                                  .eChromaFormat = cudaVideoChromaFormat_420,
                                  .nBitDepthMinus8 = bits_over_8};
  check_cuvid(cuvid().cuvidGetDecoderCaps(&capabilities), "say what it can decode");
  return capabilities;
}

int count_nvdec_engines() {
  const CUVIDDECODECAPS capabilities = capabilities_for(cudaVideoCodec_H264, 0);
  if (capabilities.bIsSupported == 0) fail(Status::kCuda, "the GPU has no video engine");
  return std::max<int>(capabilities.nNumNVDECs, 1);
}

}  // namespace feedline::media
