// Whole video files: indexing, reading and decoding a clip, and the headers that NVDEC goes by.
#include "codec/video.h"

#include "../../modules/media/nvdec/frame_header.h"
#include "../../modules/media/packet_clip.h"
#include "../../modules/media/yuv_frame.h"
#include "target.h"

extern "C" const feedline::VideoHooks fdl_video_hooks;

void feedline::check(std::string_view input) {
  const VideoChecks checks = {.size = [](int64_t height, int64_t width) {
    if (height * width > 1 << 18) fail(Status::kBadData, "too large to try");
  }};
  const MediaBytes bytes =
      media_bytes_of({reinterpret_cast<const uint8_t*>(input.data()), input.size()});
  std::unique_ptr<EncodedClip> encoded;
  DecodedFrames decoded;
  const auto decode = [&] {
    const std::unique_ptr<VideoFile> file = fdl_video_hooks.open(bytes, nullptr, checks);
    const int64_t frame = std::ssize(input) % file->index()->num_frames();
    encoded = file->read({&frame, 1});
    decoded = fdl_video_hooks.make_host_decoder()->decode(*encoded, checks);
  };
  if (!accepts({Status::kBadData}, decode)) return;
  expect(decoded.frames.size() == 1, "a clip has the frames that were asked for");

  const auto& clip = static_cast<const media::PacketClip&>(*encoded);
  if (!fdl_video_hooks.suits_nvdec(clip, true) || clip.runs[0].packets.size() != 1) return;
  YuvFrame told;
  const auto read_header = [&] {
    const auto header = media::read_frame_header(*clip.index->codec, *clip.runs[0].packets[0]);
    told = media::yuv_frame_of(*header.frame);
  };
  if (!accepts({Status::kBadData}, read_header)) return;
  const YuvFrame& frame = decoded.frames[0];
  expect(told.matrix == frame.matrix && told.is_full_range == frame.is_full_range &&
             told.depth == frame.depth,
         "a key frame's header tells the colors that decoding gives");
}
