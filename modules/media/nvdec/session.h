// One of NVDEC's decoders, with the surfaces into which it decodes. Creating or destroying one
// takes longer than several clips do, so it is reconfigured for each, and only ever grows.
#pragma once

#include "library.h"

namespace feedline::media {

// Enough that the engine need not wait for its thread. More would make the driver wait, spinning.
constexpr unsigned kMostPicturesQueued = 3;

class NvdecSession {
 public:
  NvdecSession() = default;
  ~NvdecSession() { close(); }
  NvdecSession(const NvdecSession&) = delete;
  NvdecSession& operator=(const NvdecSession&) = delete;

  // Makes it decode this format, with no cropping or scaling. Every format must have the same codec
  // and depth. It refuses one that the GPU cannot decode, and fails with kNotFound if it would
  // have to create a decoder and may not. It may always replace one that `close` has ended.
  void fit(const CUVIDEOFORMAT& format, bool may_create);

  // After a failure that may have left the decoder unusable. The next `fit` creates another.
  void close();

  CUvideodecoder decoder() const { return decoder_; }
  cudaVideoCodec codec() const { return capabilities_.eCodecType; }
  unsigned num_surfaces() const { return num_surfaces_; }
  unsigned coded_height() const { return coded_.height; }

 private:
  struct Size {
    unsigned height = 0;
    unsigned width = 0;

    bool operator==(const Size&) const = default;
  };

  bool can_decode(Size size) const;
  bool reconfigure(Size coded);
  void create(Size coded, unsigned num_surfaces);

  CUVIDDECODECAPS capabilities_ = {};
  CUvideodecoder decoder_ = nullptr;
  Size coded_;
  Size largest_;
  unsigned num_surfaces_ = 0;
};

}  // namespace feedline::media
