// The pictures of one clip that a session is decoding. Each is checked for damage when it is done,
// and copied out if the clip keeps it.
//
// The driver's own waits spin, so this asks whether a picture is done and sleeps in between.
#pragma once

#include <deque>
#include <optional>

#include "codec/video.h"
#include "session.h"

namespace feedline::media {

class PictureQueue {
 public:
  PictureQueue(NvdecSession& session, const FrameCopier& copier, int64_t height, int64_t row_bytes)
      : session_(session), copier_(copier), height_(height), row_bytes_(row_bytes) {}
  ~PictureQueue() { unmap(); }
  PictureQueue(const PictureQueue&) = delete;
  PictureQueue& operator=(const PictureQueue&) = delete;

  void decode(CUVIDPICPARAMS& picture);

  // Has the surface's picture copied to `to`: its rows of luma, and then those of chroma.
  void keep(int surface, uint8_t* to);

  // Waits for all the pictures and copies.
  void finish();

 private:
  struct Picture {
    int surface;
    uint8_t* to;  // Null if only other pictures need it.
  };

  struct Mapping {
    int surface;
    unsigned long long address;
  };

  void finish_oldest();
  void wait_until_decoded(int surface);
  void start_copy(const Picture& picture);
  void finish_copy();
  void unmap();
  void check_call(CUresult result);

  NvdecSession& session_;
  const FrameCopier& copier_;
  int64_t height_;
  int64_t row_bytes_;
  std::deque<Picture> pictures_;
  std::optional<Mapping> mapping_;  // Of the picture that is being copied.
};

}  // namespace feedline::media
