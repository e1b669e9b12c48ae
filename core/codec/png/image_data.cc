#include "codec/png/image_data.h"

#include <libdeflate.h>
#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "base/error.h"
#include "codec/bytes.h"

namespace feedline::png {
namespace {

// Counts the bytes that the pieces of a zlib stream give, up to its end or to damage.
class ByteCounter {
 public:
  ByteCounter() {
    if (inflateInit(&stream_) != Z_OK) throw std::bad_alloc();
  }
  ~ByteCounter() { inflateEnd(&stream_); }
  ByteCounter(const ByteCounter&) = delete;
  ByteCounter& operator=(const ByteCounter&) = delete;

  // Whether the count, with this piece, is above `most`.
  bool exceeds(FileBytes piece, uint64_t most) {
    std::array<uint8_t, 1 << 14> discarded;
    stream_.next_in = const_cast<uint8_t*>(piece.data());
    stream_.avail_in = piece.size();
    while (status_ == Z_OK && stream_.avail_in != 0 && stream_.total_out <= most) {
      stream_.next_out = discarded.data();
      stream_.avail_out = discarded.size();
      status_ = inflate(&stream_, Z_NO_FLUSH);
    }
    if (status_ == Z_MEM_ERROR) throw std::bad_alloc();
    return stream_.total_out > most;
  }

 private:
  z_stream stream_{};
  int status_ = Z_OK;
};

}  // namespace

ImageData::ImageData(FileBytes file, int64_t filtered_bytes) : filtered_bytes_(filtered_bytes) {
  constexpr size_t kSignatureBytes = 8;
  constexpr size_t kHeaderBytes = 8;  // A chunk's length and type.
  constexpr size_t kChecksumBytes = 4;
  bool has_begun = false;
  for (FileBytes rest = file.subspan(kSignatureBytes); rest.size() >= kHeaderBytes;) {
    const size_t length = png_get_uint_32(rest.data());
    const bool is_data = as_text(rest.subspan(4, 4)) == "IDAT";
    if (length > PNG_UINT_31_MAX || (has_begun && !is_data)) return;
    has_begun = is_data;
    rest = rest.subspan(kHeaderBytes);
    if (length + kChecksumBytes > rest.size()) {
      if (is_data) cut_chunk_ = rest.first(std::min(length, rest.size()));
      return;
    }
    if (is_data && length != 0) size_ += std::ssize(chunks_.emplace_back(rest.first(length)));
    rest = rest.subspan(length + kChecksumBytes);
  }
}

bool ImageData::is_ordinary() const {
  constexpr int64_t kFramingBytes = 6;  // The stream's header and checksum.
  if (size_ <= kFramingBytes || size_ * kBestDeflateRatio < filtered_bytes_) return false;
  const int method = chunks_[0][0];
  const int flags = chunks_[0].size() > 1 ? chunks_[0][1] : chunks_[1][0];
  const int window_bits = 8 + (method >> 4);
  const bool has_dictionary = (flags & 0x20) != 0;
  if ((method & 15) != Z_DEFLATED || (method << 8 | flags) % 31 != 0 || has_dictionary)
    return false;
  // Only zlib minds a match that reaches further back than a small window.
  return window_bits == MAX_WBITS ||
         (window_bits < MAX_WBITS && filtered_bytes_ <= int64_t{1} << window_bits);
}

bool ImageData::inflate_into(std::span<uint8_t> rows) const {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  std::vector<uint8_t> joined;
  if (chunks_.size() > 1) {
    joined.reserve(size_);
    for (const FileBytes chunk : chunks_) joined.insert(joined.end(), chunk.begin(), chunk.end());
  }
  const uint8_t* stream = chunks_.size() == 1 ? chunks_[0].data() : joined.data();
  return libdeflate_zlib_decompress(inflater.get(), stream, size_, rows.data(), rows.size(),
                                    nullptr) == LIBDEFLATE_SUCCESS;
}

void ImageData::refuse_if_overlong() const {
  constexpr int64_t kSpareBytes = 1 << 20;
  const int64_t most = 2 * filtered_bytes_ + kSpareBytes;
  if ((size_ + std::ssize(cut_chunk_)) * kBestDeflateRatio <= most) return;
  ByteCounter counter;
  const auto exceeds = [&](FileBytes chunk) { return counter.exceeds(chunk, most); };
  if (std::ranges::any_of(chunks_, exceeds) || exceeds(cut_chunk_)) {
    fail(Status::kBadData, "the PNG's data inflates to more than ", most,
         " bytes, where its header describes ", filtered_bytes_);
  }
}

}  // namespace feedline::png
