// Which packet holds which frame of a video, and where decoding it must start.
#pragma once

#include "codec/video.h"
#include "demuxer.h"

namespace feedline::media {

struct PacketIndex : VideoIndex {
  struct Packet {
    int64_t position;
    int64_t pts;
    int64_t dts;
    int32_t size;
    bool is_key;
    bool is_shown;  // An edit list may hide it, and a decoder may make no frame of it.
  };

  struct Frame {
    int32_t packet;
    int32_t key;  // The last packet from which it can be decoded.
  };

  ParametersPtr codec;
  std::vector<Packet> packets;  // In the file's order, which is that of decoding.
  std::vector<Frame> frames;
  // Whether the container's times give the order of showing. If not, a decoder has told it.
  bool is_ordered_by_time = false;
};

// It takes the demuxer, which must be new, to its end.
std::shared_ptr<PacketIndex> make_index(Demuxer& demuxer, const MediaBytes& bytes,
                                        const VideoChecks& checks);

}  // namespace feedline::media
