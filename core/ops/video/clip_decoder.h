// Decoding a batch of clips on the cores and, for GPU code, on NVDEC at the same time.
//
// A clip goes to whichever is free first. What NVDEC refuses or flags then goes to the cores, so
// only they ever call a file bad.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "ops/video/clip.h"

namespace feedline {

class NvdecEngines;

ArgSpec hw_decoder_load_arg();

// One for each node. Any number of threads may use it.
class VideoClipDecoder {
 public:
  // Decodes each live sample's clip that has packets, and fails the samples whose clips are bad.
  void decode(RunContext& ctx, std::span<VideoClip> clips, const NameOf& name_of);

 private:
  VideoDecoder& host_decoder();

  // Null, with a warning, if the node has to do without.
  std::shared_ptr<NvdecEngines> engines_for(const RunContext& ctx);

  // On the node's first call it opens the sessions for these samples, while later calls wait.
  // Returns whether that call had any.
  bool open_with_first_batch(const RunContext& ctx, std::span<const VideoClip> clips,
                             std::span<const int64_t> samples);

  std::mutex opening_mutex_;
  std::optional<bool> has_opened_;
  std::mutex mutex_;
  std::unique_ptr<VideoDecoder> host_decoder_;
  std::map<int, std::shared_ptr<NvdecEngines>> engines_;  // By GPU, as an eager call may use any.
};

}  // namespace feedline
