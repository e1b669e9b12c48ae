// JPEG files and their pixels as vectors, for the tests of the GPU decoders' stages.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "codec/image.h"
#include "codec/jpeg/host.h"
#include "jpeg_support.h"

namespace feedline::jpeg {

using Bytes = std::vector<uint8_t>;

// The same sequence in every run.
struct Draws {
  uint32_t operator()() { return scramble(++count); }

  uint32_t count = 0;
};

inline Bytes encode(const jpeg_recipe& recipe) {
  size_t size = 0;
  const std::unique_ptr<uint8_t, decltype(&free)> file(make_jpeg(&recipe, &size), free);
  return {file.get(), file.get() + size};
}

// Empty for a file that libjpeg-turbo refuses.
inline Bytes reference(const Bytes& file) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<uint8_t, decltype(&free)> pixels(
      libjpeg_rgb(file.data(), file.size(), &width, &height), free);
  return pixels ? Bytes(pixels.get(), pixels.get() + size_t{3} * width * height) : Bytes();
}

inline Bytes decode_on_host(const Bytes& file, const DecodeOptions& options = {}) {
  const ImageHeader header = peek_image(file);
  Bytes pixels(decoded_shape(header, options).samples());
  decode_image(file, header, options, pixels);
  return pixels;
}

// Often at an edge, or a single pixel wide.
inline Rect draw_window(const DecodedShape& shape, Draws& random) {
  const auto run = [&](int64_t room) {
    const int64_t first = random() % 4 == 0 ? 0 : random() % room;
    const int64_t counts[] = {1, room - first, 1 + random() % (room - first)};
    return std::pair(first, counts[std::min(random() % 5, 2U)]);
  };
  const auto [y, height] = run(shape.height);
  const auto [x, width] = run(shape.width);
  return {y, x, height, width};
}

// The position of the first marker with this code.
inline size_t find_marker(const Bytes& file, uint8_t code) {
  const uint8_t marker[] = {0xff, code};
  const auto found = std::ranges::search(file, marker);
  require(!found.empty(), "the file lacks a marker");
  return found.begin() - file.begin();
}

inline size_t scan_offset(const Bytes& file) {
  const size_t header = find_marker(file, 0xda) + 2;
  return header + file[header + 1];
}

inline Bytes with_inserted(Bytes file, size_t at, const Bytes& more) {
  file.insert(file.begin() + at, more.begin(), more.end());
  return file;
}

// By path, from the folder and those below it.
inline std::map<std::string, Bytes> jpeg_files_in(const std::filesystem::path& folder) {
  std::map<std::string, Bytes> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    std::ifstream stream(entry.path(), std::ios::binary);
    Bytes file(std::istreambuf_iterator<char>(stream), {});
    if (matches(file)) files[entry.path()] = std::move(file);
  }
  return files;
}

}  // namespace feedline::jpeg
