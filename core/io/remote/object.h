// One version of a remote object, read from its server or from the disk cache.
#pragma once

#include "io/remote/client.h"
#include "io/remote/disk_cache.h"

namespace feedline::remote {

// What the objects of one file system share.
struct Remote {
  Remote(std::unique_ptr<Transport> transport, const StorageOptions& options)
      : client(std::move(transport), options) {
    if (!options.disk_cache.empty()) cache.emplace(options.disk_cache, options.disk_cache_bytes);
  }

  Client client;
  std::optional<DiskCache> cache;
};

// Its first request tells its version, and a later one that meets another fails. Any number of
// threads may use it.
class Object {
 public:
  Object(std::shared_ptr<Remote> remote, std::string url)
      : remote_(std::move(remote)), url_(std::move(url)) {}

  // Empty before the first request.
  std::optional<ObjectVersion> known_version() const;

  // It asks for one byte if the version is not known.
  ObjectVersion version();

  // Returns how many bytes there were, which is less only at the object's end.
  int64_t read(int64_t offset, std::span<char> to);

  std::string read_all();

 private:
  int64_t fetch(int64_t offset, int64_t count, const Client::Sink& sink);
  int64_t fetch(int64_t offset, std::span<char> to);
  int64_t read_through(const DiskCache& cache, int64_t offset, std::span<char> to);
  void keep(const DiskCache& cache, int64_t first_block, std::string_view bytes);
  std::string cache_key() const;

  const std::shared_ptr<Remote> remote_;
  const std::string url_;
  mutable std::mutex mutex_;
  std::optional<ObjectVersion> version_;
};

}  // namespace feedline::remote
