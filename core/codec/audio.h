// Decodes an audio file of any supported format on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "codec/image_header.h"
#include "codec/omission.h"
#include "data/dtype.h"

namespace feedline {

// Over all the channels of a clip: 12 hours of mono at 48 kHz.
constexpr int64_t kMostAudioSamples = INT32_MAX;
constexpr int kMostChannels = 1024;  // libsndfile's own limit.

// Of a file's frames. It may reach past their end.
struct FrameRange {
  int64_t first = 0;
  int64_t end = INT64_MAX;
};

// Gives the frames that are wanted of a file with this rate. An empty function wants all.
using ChooseFrames = std::function<FrameRange(int rate)>;

struct DecodedAudio {
  int64_t first_frame = 0;  // The file's frames that come before these.
  int64_t frames = 0;
  int channels = 0;
  int rate = 0;
  DType dtype = DType::kFloat32;

  // The interleaved samples are in one of these two. Plain 16-bit samples are left in the file,
  // where they may lie at an odd address.
  const std::byte* in_file = nullptr;
  std::vector<std::byte> decoded;

  Omission omission = Omission::kNone;

  const std::byte* data() const { return in_file != nullptr ? in_file : decoded.data(); }
  int64_t frame_size() const { return int64_t{channels} * size_of(dtype); }

  // Makes room for the claimed frames, but for no more than a file of that size is likely to hold.
  void reserve(int64_t claimed_frames, int64_t file_size);

  // Adds the next part of a file. It refuses one of another rate or other channels.
  void append(DecodedAudio part);

  // Drops the frames outside the range.
  void keep(FrameRange range);
};

// Refuses a file of more than kMostAudioSamples.
void check_audio_length(int64_t frames, int channels);

// The int16 samples of a plain 16-bit WAV file, for which only its header is read. Copying them
// would take as long as reading the file did.
std::optional<DecodedAudio> find_plain_audio(FileBytes file);

// Files that hold integers give them as `integer_dtype` (int16, int32 or float32), scaled to its
// range. The rest give float32.
//
// With `choose` it may leave out frames that are not wanted, by seeking where that gives the same
// samples to the bit, and by stopping early. Damage in those frames may then go unnoticed.
DecodedAudio decode_audio(FileBytes file, DType integer_dtype, const ChooseFrames& choose = {});

}  // namespace feedline
