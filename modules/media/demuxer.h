// The packets of one stream of a file. FFmpeg sees the given bytes, and can open nothing else.
#pragma once

#include <exception>
#include <string_view>

#include "codec/media_bytes.h"
#include "ffmpeg.h"

namespace feedline::media {

class Demuxer {
 public:
  // `bytes` must outlive it.
  Demuxer(const MediaBytes& bytes, AVMediaType type);
  Demuxer(const Demuxer&) = delete;
  Demuxer& operator=(const Demuxer&) = delete;
  ~Demuxer() = default;

  // The file's main stream of that type. If it is null, nothing below may be called.
  AVStream* stream() const { return stream_; }

  // `name` is FFmpeg's first for the container, such as "mov" or "matroska".
  bool is(std::string_view name) const;

  // Whether the file ends before the end that its container states.
  bool is_cut() const;

  // False at the end.
  bool next(AVPacket& packet);

  // The same, but the packet's data is undefined. For MP4 it is then not read.
  bool next_without_data(AVPacket& packet);

  // Goes to a key packet at or before the time, as far as the container can. False if it cannot.
  bool seek(int64_t time);

 private:
  struct FreeIo {
    void operator()(AVIOContext* io) const;
  };

  static int read_bytes(void* self, uint8_t* to, int count);
  static int64_t seek_bytes(void* self, int64_t offset, int whence);
  bool is_in_next_packet(int count) const;
  void choose_stream(AVMediaType type);
  void rethrow_read_failure() const;

  const MediaBytes& bytes_;
  int64_t position_ = 0;
  std::exception_ptr read_failure_;  // It cannot pass through FFmpeg.
  bool omits_data_ = false;
  int num_packets_ = 0;
  std::unique_ptr<AVIOContext, FreeIo> io_;
  std::unique_ptr<AVFormatContext, Freeing<avformat_close_input>> format_;
  AVStream* stream_ = nullptr;
};

}  // namespace feedline::media
