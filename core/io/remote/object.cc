#include "io/remote/object.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/copy_past_cache.h"
#include "base/error.h"
#include "base/text.h"
#include "base/urls.h"
#include "io/shared_bytes.h"

namespace feedline::remote {
namespace {

constexpr int64_t kBlock = DiskCache::kBlockBytes;
constexpr int64_t kMostBlocksAtOnce = 32;

// A server's word on a size is not trusted with more memory than this.
constexpr int64_t kMostReserved = 256 << 20;

}  // namespace

std::optional<ObjectVersion> Object::known_version() const {
  const std::scoped_lock lock(mutex_);
  return version_;
}

// Not by HEAD, for which a presigned URL is not valid.
ObjectVersion Object::version() {
  if (!known_version()) fetch(0, 1, [](int64_t, std::string_view) {});
  return known_version().value();
}

int64_t Object::fetch(int64_t offset, int64_t count, const Client::Sink& sink) {
  std::optional<ObjectVersion> version = known_version();
  const int64_t got = remote_->client.fetch(url_, offset, count, version, sink);
  const std::scoped_lock lock(mutex_);
  if (version) pin_version(version_, *version);
  return got;
}

int64_t Object::fetch(int64_t offset, std::span<char> to) {
  return fetch(offset, std::ssize(to), [&](int64_t at, std::string_view bytes) {
    copy_past_cache(bytes, to.data() + (at - offset));
  });
}

int64_t Object::read(int64_t offset, std::span<char> to) {
  const std::optional<ObjectVersion> version = known_version();
  if (version) to = to.first(std::clamp<int64_t>(version->size - offset, 0, std::ssize(to)));
  if (to.empty()) return 0;
  const std::optional<DiskCache>& cache = remote_->cache;
  if (!cache || (version && !version->is_exact())) return fetch(offset, to);
  return read_through(*cache, offset, to);
}

std::string Object::read_all() {
  const std::optional<DiskCache>& cache = remote_->cache;
  std::string bytes;
  if (cache && cache->has({cache_key(), 0})) {
    bytes.resize(version().size);
    bytes.resize(read(0, bytes));
    return bytes;
  }
  std::optional<ObjectVersion> version = known_version();
  const auto append = [&](int64_t at, std::string_view piece) {
    if (at == 0) bytes.reserve(std::clamp<int64_t>(version.value().size, 0, kMostReserved));
    bytes.resize(at);
    bytes.append(piece);
  };
  bytes.resize(remote_->client.fetch(url_, 0, kToTheEnd, version, append));
  std::unique_lock lock(mutex_);
  pin_version(version_, version.value());
  lock.unlock();
  if (cache) keep(*cache, 0, bytes);
  return bytes;
}

// The server is always asked for the version, so the cache serves nothing that has changed.
int64_t Object::read_through(const DiskCache& cache, int64_t offset, std::span<char> to) {
  const std::string key = cache_key();
  if (cache.has({key, offset / kBlock})) version();
  int64_t next = offset;
  for (int64_t end = offset + std::ssize(to); next < end;) {
    std::optional<FileVersion> known;
    if (const std::optional<ObjectVersion> now = known_version()) known = now->as_file_version();
    if (known) end = std::min(end, known->size);
    if (next >= end) break;
    const int64_t first = next / kBlock;
    const std::span<char> part =
        to.subspan(next - offset, std::min(end, (first + 1) * kBlock) - next);
    if (known && cache.read({key, first}, *known, next % kBlock, part)) {
      remote_->client.note_cache_hit(std::ssize(part));
      next += std::ssize(part);
      continue;
    }
    int64_t stop = first + 1;
    while (stop * kBlock < end && stop - first < kMostBlocksAtOnce &&
           !(known && cache.has({key, stop}, *known))) {
      ++stop;
    }
    const int64_t size = (stop - first) * kBlock;
    const std::shared_ptr<char[]> buffer = shared_buffer(size);
    const std::string_view blocks(buffer.get(),
                                  fetch(first * kBlock, std::span(buffer.get(), size)));
    const int64_t count = std::min(end, first * kBlock + std::ssize(blocks)) - next;
    if (count <= 0) break;
    keep(cache, first, blocks);
    std::memcpy(part.data(), blocks.data() + next % kBlock, count);
    next += count;
  }
  return next - offset;
}

void Object::keep(const DiskCache& cache, int64_t first_block, std::string_view bytes) {
  const ObjectVersion version = known_version().value();
  if (!version.is_exact()) {
    return remote_->client.warn(
        "etag", cat("the disk cache leaves out objects such as '", path_without_secrets(url_),
                    "', as their server gives no strong ETag by which to tell a change"));
  }
  const std::string key = cache_key();
  try {
    for (size_t start = 0; start < bytes.size(); start += kBlock) {
      cache.write({key, first_block++}, version.as_file_version(), bytes.substr(start, kBlock));
    }
  } catch (const Error& error) {
    if (error.status() == Status::kCancelled) throw;
    remote_->client.warn("cache", cat(error.what(), "; reading goes on without keeping a copy"));
  }
}

// A signature differs from run to run, but any other query may choose the object.
std::string Object::cache_key() const {
  if (!is_web_url(url_)) return remote_->client.transport().s3_endpoint() + ' ' + url_;
  const std::string query = to_lower(url_.substr(std::min(url_.find('?'), url_.size())));
  const bool is_signed =
      std::ranges::any_of(std::array{"signature=", "?sig=", "&sig="},
                          [&](auto* name) { return query.find(name) != std::string::npos; });
  return is_signed ? path_without_secrets(url_) : url_;
}

}  // namespace feedline::remote
