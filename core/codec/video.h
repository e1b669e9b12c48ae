// What the media module does for video. A clip is made in three steps, each with its own result:
//
//   VideoFile::read        the packets that the clip's frames need; this alone waits for storage
//   VideoDecoder::decode   those frames, as YUV
//   ops/video/convert.h    their pixels, as RGB
//
// The standards fix every byte of the YUV frames, so an NvdecDecoder can take the second step too.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/module.h"
#include "codec/image_header.h"
#include "codec/media_bytes.h"
#include "codec/yuv.h"

struct CUstream_st;

namespace feedline {

constexpr int64_t kMostVideoFrames = 1 << 22;  // Of a file: 38 hours at 30 a second.

// The module calls these as it works, and stops if they throw.
struct VideoChecks {
  std::function<void(int64_t height, int64_t width)> size = [](int64_t, int64_t) {};
  std::function<void()> still_wanted = [] {};
};

// A file's frames, which are numbered in the order in which they are shown. The module's subclass
// also knows their packets.
struct VideoIndex {
  VideoIndex() = default;
  virtual ~VideoIndex() = default;
  VideoIndex(const VideoIndex&) = delete;
  VideoIndex& operator=(const VideoIndex&) = delete;

  int64_t num_frames() const { return std::ssize(timestamps); }

  std::vector<double> timestamps;  // In seconds on the file's clock, ascending. At least one.
  double end_time = 0;             // When the last frame ends.
  int64_t height = 0;              // As the container states it, before the orientation.
  int64_t width = 0;
  Orientation orientation;
  bool is_costly = false;  // Making it again would take about as long as a clip does.
  int64_t bytes = 0;       // Of its memory.
};

// Packets in memory. It needs nothing of its file.
struct EncodedClip {
  EncodedClip() = default;
  virtual ~EncodedClip() = default;
  EncodedClip(const EncodedClip&) = delete;
  EncodedClip& operator=(const EncodedClip&) = delete;
};

class VideoFile {
 public:
  VideoFile() = default;
  virtual ~VideoFile() = default;
  VideoFile(const VideoFile&) = delete;
  VideoFile& operator=(const VideoFile&) = delete;

  virtual std::shared_ptr<const VideoIndex> index() const = 0;

  // `frames` ascend, and lie within the file.
  virtual std::unique_ptr<EncodedClip> read(std::span<const int64_t> frames) = 0;
};

struct DecodedFrames {
  std::vector<YuvFrame> frames;  // Those that were asked for, all of one size.
  std::shared_ptr<const void> memory;
  bool is_hdr = false;
};

// Any number of threads may use one. It keeps its sessions from clip to clip.
class VideoDecoder {
 public:
  VideoDecoder() = default;
  virtual ~VideoDecoder() = default;
  VideoDecoder(const VideoDecoder&) = delete;
  VideoDecoder& operator=(const VideoDecoder&) = delete;

  virtual DecodedFrames decode(const EncodedClip& clip, const VideoChecks& checks) = 0;
};

// The module makes no CUDA calls. With these it takes a clip's frames out of NVDEC's own memory.
struct FrameCopier {
  CUstream_st* stream;
  std::function<uint8_t*(int64_t bytes)> allocate;
  // Queues a copy on the stream. The rows at `to` have no gaps.
  std::function<void(uint8_t* to, const uint8_t* from, int64_t pitch, int64_t row_bytes,
                     int64_t rows)>
      copy_rows;
  std::function<void()> wait;  // For the last copy.
};

// It keeps its sessions from clip to clip. One thread at a time uses or destroys it, in the CUDA
// context of one GPU, and sleeps while the engine works.
class NvdecDecoder {
 public:
  NvdecDecoder() = default;
  virtual ~NvdecDecoder() = default;
  NvdecDecoder(const NvdecDecoder&) = delete;
  NvdecDecoder& operator=(const NvdecDecoder&) = delete;

  // The frames are complete, in the copier's memory. It fails with kBadData for a clip whose frames
  // might not be a VideoDecoder's, which is no verdict on the file, and with kCuda if NVDEC fails.
  // Unless it `may_open` a session, it fails with kNotFound if none suits the clip.
  virtual DecodedFrames decode(const EncodedClip& clip, const VideoChecks& checks,
                               const FrameCopier& copier, bool may_open) = 0;

  // Opens the sessions for those of the clips that it would not refuse. Opening one waits for the
  // whole device, which breaks any CUDA graph capture that is under way.
  virtual void open_sessions(std::span<const EncodedClip* const> clips,
                             const VideoChecks& checks) = 0;
};

struct VideoHooks {
  static constexpr HooksName kName = {"media", "fdl_video_hooks"};

  // `known` is null, or the index that an earlier call gave for the same bytes.
  std::unique_ptr<VideoFile> (*open)(const MediaBytes& bytes,
                                     std::shared_ptr<const VideoIndex> known,
                                     const VideoChecks& checks);

  // One that decodes on the calling thread.
  std::unique_ptr<VideoDecoder> (*make_host_decoder)();

  // Whether NVDEC is worth asking, as far as the container tells. It does not touch the GPU.
  // A codec that is untried on NVDEC suits it only if the program has asked for NVDEC.
  bool (*suits_nvdec)(const EncodedClip& clip, bool is_asked_for);

  // Those of the current CUDA context's GPU. It fails if there is none, or no library for them.
  int (*count_nvdec_engines)();

  std::unique_ptr<NvdecDecoder> (*make_nvdec_decoder)();
};

inline const VideoHooks& video_hooks() { return module_hooks<VideoHooks>("decoding video"); }

}  // namespace feedline
