// The packets that one clip needs, as any decoder takes them.
#pragma once

#include "packet_index.h"

namespace feedline::media {

struct PacketClip : EncodedClip {
  // Packets that follow each other in the file, from a key packet on.
  struct Run {
    int32_t first;
    int32_t first_frame;  // The earliest that is wanted of it.
    std::vector<PacketPtr> packets;
  };

  std::shared_ptr<const PacketIndex> index;
  std::vector<int64_t> frames;
  std::vector<Run> runs;
};

}  // namespace feedline::media
