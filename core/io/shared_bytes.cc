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
  const auto for_each_piece = [&](const auto& take) {
    int64_t done = 0;
    for (std::string_view some; done < size && !(some = more(size - done)).empty();) {
      some = some.substr(0, size - done);
      take(some, done);
      done += std::ssize(some);
    }
    return static_cast<size_t>(done);
  };
  if (size > kMostBytesOnTrust) {
    std::string whole;
    whole.reserve(kMostBytesOnTrust);
    for_each_piece([&](std::string_view some, int64_t /*offset*/) { whole += some; });
    return keep(whole, whole);
  }
  std::shared_ptr<char[]> room = room_for(size);
  char* const data = room.get();
  const size_t found = for_each_piece(
      [&](std::string_view some, int64_t offset) { copy_past_cache(some, data + offset); });
  return {std::move(room), {data, found}};
}

SharedBytes BytePacker::keep(std::string_view part, std::string& whole) {
  if (std::ssize(part) <= kMostBytesOnTrust) {
    return collect(std::ssize(part), [&](int64_t /*lacking*/) { return part; });
  }
  return {std::make_shared<std::string>(std::exchange(whole, {})), part};
}

}  // namespace feedline
