// The compressed rows of a PNG: one zlib stream, spread over the IDAT chunks.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "codec/image_header.h"

namespace feedline::png {

// Deflate turns no byte into more than this many.
inline constexpr int64_t kBestDeflateRatio = 1032;

class ImageData {
 public:
  // For a file whose header libpng has accepted. `filtered_bytes` is what that header promises.
  ImageData(FileBytes file, int64_t filtered_bytes);

  // The contents of the first run of whole IDAT chunks. None is empty.
  const std::vector<FileBytes>& chunks() const { return chunks_; }
  int64_t size() const { return size_; }

  // Whether the stream is long enough, and starts so that any inflater treats it as zlib does.
  bool is_ordinary() const;

  // Whether the stream is sound, has the right checksum, and inflates to exactly `rows`.
  bool inflate_into(std::span<uint8_t> rows) const;

  // libpng would inflate a stream to its end, however far that is beyond the last row.
  void refuse_if_overlong() const;

 private:
  int64_t filtered_bytes_;
  std::vector<FileBytes> chunks_;
  FileBytes cut_chunk_;  // What there is of a chunk in which the file ends.
  int64_t size_ = 0;
};

}  // namespace feedline::png
