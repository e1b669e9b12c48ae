#include "picture_checks.h"

#include <algorithm>
#include <functional>
#include <set>
#include <span>
#include <utility>

namespace feedline::media {
namespace {

constexpr const char* kLacksReference = "a picture needs one that is missing";

}  // namespace

void PictureChecks::check(const CUVIDPICPARAMS& picture, bool is_passed_over) {
  const auto& specific = picture.CodecSpecific;
  switch (codec_) {
    case cudaVideoCodec_H264:
      check_h264(picture);
      break;
    case cudaVideoCodec_HEVC:
      if (!is_passed_over) check_hevc(specific.hevc);
      break;
    case cudaVideoCodec_VP9:
      check_size(specific.vp9.height, specific.vp9.width);
      if (is_decoded_.none() && specific.vp9.frameType != 0)
        refuse_clip("it has a false key frame");
      break;
    default:
      check_size(specific.av1.height, specific.av1.width);
      if (is_decoded_.none() && specific.av1.frame_type != 0)
        refuse_clip("it has a false key frame");
      // The standard lets each decoder make its own.
      if (specific.av1.enable_fgs != 0) refuse_clip("it has film grain");
  }
  is_decoded_.set(static_cast<uint8_t>(picture.CurrPicIdx), !is_passed_over);
}

void PictureChecks::require_decoded(int surface) const {
  if (surface < 0 || std::cmp_greater_equal(surface, is_decoded_.size()) || !is_decoded_[surface]) {
    refuse_clip(kLacksReference);
  }
}

// Frames count the references before them, so one that was lost leaves a gap.
void PictureChecks::check_h264(const CUVIDPICPARAMS& picture) {
  const CUVIDH264PICPARAMS& h264 = picture.CodecSpecific.h264;
  if (h264.frame_mbs_only_flag == 0) refuse_clip("it is coded as interlaced");
  const bool starts_anew = picture.intra_pic_flag != 0 && (!last_reference_ || h264.frame_num == 0);
  const int mask = (16 << std::clamp(h264.log2_max_frame_num_minus4, 0, 12)) - 1;
  if (!starts_anew && (!last_reference_ || ((h264.frame_num - *last_reference_) & mask) > 1)) {
    refuse_clip(kLacksReference);
  }
  if (picture.ref_pic_flag != 0) last_reference_ = h264.frame_num;
}

// The parser puts the nearest picture in the place of a lost one. That one is then listed twice, or
// on the wrong side of the current picture.
void PictureChecks::check_hevc(const CUVIDHEVCPICPARAMS& picture) const {
  std::set<int> listed;
  const auto require_all = [&](std::span<const unsigned char, 8> places, int count, auto fits) {
    for (const unsigned place : places.first(std::clamp(count, 0, 8))) {
      if (place >= std::size(picture.RefPicIdx) ||
          !listed.insert(picture.RefPicIdx[place]).second ||
          !fits(picture.PicOrderCntVal[place], picture.CurrPicOrderCntVal)) {
        refuse_clip(kLacksReference);
      }
      require_decoded(picture.RefPicIdx[place]);
    }
  };
  require_all(picture.RefPicSetStCurrBefore, picture.NumPocStCurrBefore, std::less());
  require_all(picture.RefPicSetStCurrAfter, picture.NumPocStCurrAfter, std::greater());
  require_all(picture.RefPicSetLtCurr, picture.NumPocLtCurr, std::not_equal_to());
}

// In VP9 and AV1 any picture may have a size of its own, which NVDEC would scale away.
void PictureChecks::check_size(unsigned height, unsigned width) const {
  if (height != height_ || width != width_) refuse_clip("it changes size");
}

}  // namespace feedline::media
