// Finding the pictures of which NVDEC would make other bytes than FFmpeg does, and flag no error.
#pragma once

#include <bitset>
#include <optional>

#include "library.h"

namespace feedline::media {

// For the pictures of one run, in the order of decoding.
class PictureChecks {
 public:
  PictureChecks(cudaVideoCodec codec, int64_t height, int64_t width)
      : codec_(codec), height_(height), width_(width) {}

  // Refuses the clip, or notes the picture. If it `is_passed_over`, no other may need it.
  void check(const CUVIDPICPARAMS& picture, bool is_passed_over);

  // Refuses the clip if the surface holds what another clip has left there.
  void require_decoded(int surface) const;

 private:
  void check_h264(const CUVIDPICPARAMS& picture);
  void check_hevc(const CUVIDHEVCPICPARAMS& picture) const;
  void check_size(unsigned height, unsigned width) const;

  cudaVideoCodec codec_;
  int64_t height_;
  int64_t width_;
  std::bitset<256> is_decoded_;        // By surface.
  std::optional<int> last_reference_;  // H.264's number for the last frame that is one.
};

}  // namespace feedline::media
