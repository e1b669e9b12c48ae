#include "session.h"

#include <algorithm>
#include <utility>

namespace feedline::media {
namespace {

constexpr unsigned kMostSurfaces = 32;
constexpr unsigned kMacroblock = 16;

// A session grows in such steps, so that videos of many kinds make it grow only a few times.
constexpr unsigned kGrowth = 256;
constexpr unsigned kSurfaceGrowth = 8;

unsigned steps_in(unsigned length, unsigned step) { return (length + step - 1) / step; }

}  // namespace

void NvdecSession::fit(const CUVIDEOFORMAT& format, bool may_create) {
  if (capabilities_.bIsSupported == 0) {
    capabilities_ = capabilities_for(format.codec, format.bit_depth_luma_minus8);
  }
  const Size coded = {format.coded_height, format.coded_width};
  if (!can_decode(coded) || format.min_num_decode_surfaces > kMostSurfaces) {
    refuse_clip("this GPU does not decode its codec at ", coded.width, " x ", coded.height, " in ",
                8 + format.bit_depth_luma_minus8, " bits");
  }
  const unsigned least_surfaces = format.min_num_decode_surfaces;
  const bool has_room = least_surfaces <= num_surfaces_ && coded.height <= largest_.height &&
                        coded.width <= largest_.width;
  // Left closed after a failure, it would take clip after clip from the others and refuse them.
  const bool reopens = has_room && decoder_ == nullptr;
  if (!has_room || reopens || (coded != coded_ && !reconfigure(coded))) {
    if (!may_create && !reopens) fail(Status::kNotFound, "no session suits it");
    create(coded, std::min(least_surfaces + kMostPicturesQueued, kMostSurfaces));
  }
  coded_ = coded;
}

void NvdecSession::close() {
  if (decoder_ != nullptr) cuvid().cuvidDestroyDecoder(std::exchange(decoder_, nullptr));
}

bool NvdecSession::can_decode(Size size) const {
  const CUVIDDECODECAPS& limits = capabilities_;
  return limits.bIsSupported != 0 && size.height >= limits.nMinHeight &&
         size.height <= limits.nMaxHeight && size.width >= limits.nMinWidth &&
         size.width <= limits.nMaxWidth &&
         steps_in(size.height, kMacroblock) * steps_in(size.width, kMacroblock) <=
             limits.nMaxMBCount;
}

bool NvdecSession::reconfigure(Size coded) {
  CUVIDRECONFIGUREDECODERINFO settings = {.ulWidth = coded.width,
                                          .ulHeight = coded.height,
                                          .ulTargetWidth = coded.width,
                                          .ulTargetHeight = coded.height,
                                          .ulNumDecodeSurfaces = num_surfaces_};
  return cuvid().cuvidReconfigureDecoder(decoder_, &settings) == CUDA_SUCCESS;
}

void NvdecSession::create(Size coded, unsigned num_surfaces) {
  close();
  const Size grown = {std::max(steps_in(coded.height, kGrowth) * kGrowth, largest_.height),
                      std::max(steps_in(coded.width, kGrowth) * kGrowth, largest_.width)};
  const Size largest = can_decode(grown) ? grown : coded;
  num_surfaces = std::max(steps_in(num_surfaces, kSurfaceGrowth) * kSurfaceGrowth, num_surfaces_);
  const unsigned bits_over_8 = capabilities_.nBitDepthMinus8;
  CUVIDDECODECREATEINFO settings = {
      .ulWidth = coded.width,
      .ulHeight = coded.height,
      .ulNumDecodeSurfaces = num_surfaces,
      .CodecType = codec(),
      .ChromaFormat = cudaVideoChromaFormat_420,
      .ulCreationFlags = cudaVideoCreate_PreferCUVID,
      .bitDepthMinus8 = bits_over_8,
      .ulMaxWidth = largest.width,
      .ulMaxHeight = largest.height,
      .OutputFormat = bits_over_8 > 0 ? cudaVideoSurfaceFormat_P016 : cudaVideoSurfaceFormat_NV12,
      .DeinterlaceMode = cudaVideoDeinterlaceMode_Weave,
      .ulTargetWidth = coded.width,
      .ulTargetHeight = coded.height,
      .ulNumOutputSurfaces = 1};
  CUvideodecoder created = nullptr;
  check_cuvid(cuvid().cuvidCreateDecoder(&created, &settings), "create a decoder");
  decoder_ = created;
  largest_ = largest;
  num_surfaces_ = num_surfaces;
}

}  // namespace feedline::media
