#include "hevc_gaps.h"

#include <cstring>

namespace feedline::media {
namespace {

constexpr int kBlock = 16;  // The side of the smallest block that a slice is made of.
constexpr int kUnit = 8;    // A frame's sides, before it is cropped, are multiples of this.
constexpr int kInset = 4;   // The filters of a neighbour reach three pixels into a block.

// Two rows of luma that no picture has.
constexpr uint8_t kMark[2][4] = {{0x17, 0xe9, 0x35, 0xcb}, {0xf2, 0x0d, 0xa6, 0x5c}};

// Whether `visit` returns true for the place of any mark that lies in a block of the picture.
template <class Visit>
bool any_mark(const AVFrame& frame, const Visit& visit) {
  const int64_t step = av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format))->comp[0].step;
  const int64_t stride = frame.linesize[0];
  uint8_t* const whole = frame.buf[0]->data;
  const int64_t cropped = frame.data[0] - whole;
  const int64_t height = FFALIGN(cropped / stride + frame.height, kUnit);
  const int64_t width = FFALIGN(cropped % stride / step + frame.width, kUnit);
  for (int64_t y = kInset; y < height; y += kBlock) {
    for (int64_t x = kInset; x < width; x += kBlock) {
      uint8_t* const place = whole + y * stride + x * step;
      if (visit(place, place + stride)) return true;
    }
  }
  return false;
}

int get_marked_buffer(AVCodecContext* decoder, AVFrame* frame, int flags) {
  const int status = avcodec_default_get_buffer2(decoder, frame, flags);
  if (status < 0) return status;
  any_mark(*frame, [](uint8_t* upper, uint8_t* lower) {
    std::memcpy(upper, kMark[0], sizeof kMark[0]);
    std::memcpy(lower, kMark[1], sizeof kMark[1]);
    return false;
  });
  return status;
}

}  // namespace

void mark_blocks_of_new_frames(AVCodecContext& decoder) { decoder.get_buffer2 = get_marked_buffer; }

bool has_gaps(const AVFrame& frame) {
  return any_mark(frame, [](const uint8_t* upper, const uint8_t* lower) {
    return std::memcmp(upper, kMark[0], sizeof kMark[0]) == 0 &&
           std::memcmp(lower, kMark[1], sizeof kMark[1]) == 0;
  });
}

}  // namespace feedline::media
