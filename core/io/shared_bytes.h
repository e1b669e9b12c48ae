// Memory for the bytes of streamed files, which many threads fill and others let go of.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace feedline {

// The most memory that is set aside on the word of a length field, before the bytes have come.
constexpr int64_t kMostBytesOnTrust = 64 << 20;

// Bytes, and what keeps them in memory.
struct SharedBytes {
  std::shared_ptr<const void> memory;
  std::string_view bytes;
};

// Uninitialized. Only a small one is from malloc.
std::shared_ptr<char[]> shared_buffer(int64_t size);

// Packs one stream's samples into buffers of a few megabytes. From malloc, samples would be spread
// over the heaps of dozens of threads, each of which keeps the most that it has ever held.
class BytePacker {
 public:
  // `size` bytes from calls of `more`, which is told how many are lacking. There are fewer if it
  // gives none.
  SharedBytes collect(int64_t size, const std::function<std::string_view(int64_t)>& more);

  // Keeps a part of `whole`. A huge one is not copied, and leaves `whole` empty.
  SharedBytes keep(std::string_view part, std::string& whole);

 private:
  std::shared_ptr<char[]> room_for(int64_t size);

  std::shared_ptr<char[]> buffer_;
  int64_t capacity_ = 0;
  int64_t used_ = 0;
  int64_t total_ = 0;  // Of all that has been packed.
};

}  // namespace feedline
