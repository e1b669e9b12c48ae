#include "io/shared_bytes.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/copy_past_cache.h"
#include "base/large_buffers.h"

namespace feedline {
namespace {

// A window may hold thousands of small shards, so a buffer's size grows with what has been packed.
constexpr int64_t kFirstBuffer = 1 << 10;
constexpr int64_t kLargestBuffer = 4 << 20;

}  // namespace

std::shared_ptr<char[]> shared_buffer(int64_t size) {
  if (std::cmp_less(size, kLeastLargeBuffer)) return std::make_unique_for_overwrite<char[]>(size);
  return {static_cast<char*>(take_large_buffer(size)),
          [size](char* used) { give_back_large_buffer(used, size); }};
}

std::shared_ptr<char[]> BytePacker::room_for(int64_t size) {
  total_ += size;
  if (!buffer_ || size > capacity_ - used_) {
    const int64_t next =
        std::clamp<int64_t>(std::bit_floor<uint64_t>(total_ / 2), kFirstBuffer, kLargestBuffer);
    if (size > next / 4) return shared_buffer(size);  // Otherwise much of a buffer may stay empty.
    buffer_ = shared_buffer(next);
    capacity_ = next;
    used_ = 0;
  }
  return {buffer_, buffer_.get() + std::exchange(used_, used_ + size)};
}

SharedBytes BytePacker::collect(int64_t size,
                                const std::function<std::string_view(int64_t)>& more) {
  const auto next_piece = [&](int64_t done) {
    return done < size ? more(size - done).substr(0, size - done) : std::string_view();
  };
  if (size > kMostBytesOnTrust) {
    const auto whole = std::make_shared<std::string>();
    whole->reserve(kMostBytesOnTrust);
    for (std::string_view piece; !(piece = next_piece(std::ssize(*whole))).empty();) {
      *whole += piece;
    }
    return {whole, *whole};
  }
  std::shared_ptr<char[]> room = room_for(size);
  char* const data = room.get();
  int64_t done = 0;
  for (std::string_view piece; !(piece = next_piece(done)).empty(); done += std::ssize(piece)) {
    copy_past_cache(piece, data + done);
  }
  return {std::move(room), {data, data + done}};
}

SharedBytes BytePacker::keep(std::string_view part, std::string& whole) {
  if (std::ssize(part) <= kMostBytesOnTrust) {
    return collect(std::ssize(part), [&](int64_t /*lacking*/) { return part; });
  }
  return {std::make_shared<std::string>(std::exchange(whole, {})), part};
}

}  // namespace feedline
