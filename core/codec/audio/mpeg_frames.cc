#include "codec/audio/mpeg_frames.h"

#include <algorithm>
#include <optional>

namespace feedline {
namespace {

// In kilobits a second, for layers I, II and III. 0 is the free format, which states no rate.
constexpr int kMpeg1BitRates[3][15] = {
    {0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
    {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
    {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}};
constexpr int kMpeg2BitRates[3][15] = {
    {0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256},
    {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
    {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}};
constexpr int kMpeg1Rates[3] = {44100, 48000, 32000};

struct Header {
  int layer;
  int rate;
  size_t frame_size;  // It is 0 in the free format.
};

std::optional<Header> read_header(FileBytes bytes) {
  if (bytes.size() < 4 || bytes[0] != 0xff || bytes[1] < 0xe0) return std::nullopt;
  const int version = bytes[1] >> 3 & 3;  // 3 is MPEG-1, 2 is MPEG-2 and 0 is MPEG-2.5.
  const int layer = 4 - (bytes[1] >> 1 & 3);
  const int bit_rate_index = bytes[2] >> 4;
  const int rate_index = bytes[2] >> 2 & 3;
  if (version == 1 || layer == 4 || bit_rate_index == 15 || rate_index == 3) return std::nullopt;
  const bool mpeg1 = version == 3;
  const int rate = kMpeg1Rates[rate_index] / (mpeg1 ? 1 : version == 2 ? 2 : 4);
  const int bit_rate = 1000 * (mpeg1 ? kMpeg1BitRates : kMpeg2BitRates)[layer - 1][bit_rate_index];
  const int samples = layer == 1 ? 384 : layer == 3 && !mpeg1 ? 576 : 1152;
  const int slot_size = layer == 1 ? 4 : 1;
  const int slots = samples / 8 / slot_size * bit_rate / rate + (bytes[2] >> 1 & 1);
  return Header{layer, rate, bit_rate == 0 ? 0 : static_cast<size_t>(slots * slot_size)};
}

// Fewer frames will do if they end with the bytes.
bool starts_with_frames(FileBytes bytes) {
  constexpr int kFramesInARow = 4;
  const std::optional<Header> first = read_header(bytes);
  for (int i = 0; i < kFramesInARow; ++i) {
    if (bytes.empty()) return i > 1;
    const std::optional<Header> header = read_header(bytes);
    if (!first || !header || header->layer != first->layer || header->rate != first->rate ||
        header->frame_size == 0 || header->frame_size > bytes.size()) {
      return false;
    }
    bytes = bytes.subspan(header->frame_size);
  }
  return true;
}

}  // namespace

bool starts_with_mpeg_header(FileBytes bytes) { return read_header(bytes).has_value(); }

FileBytes find_mpeg_frames(FileBytes bytes) {
  while (true) {
    bytes = {std::ranges::find(bytes, 0xff), bytes.end()};
    if (bytes.empty() || starts_with_frames(bytes)) return bytes;
    bytes = bytes.subspan(1);
  }
}

}  // namespace feedline
