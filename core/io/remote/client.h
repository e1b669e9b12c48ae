// Requests that are repeated until they succeed, and what a server's answers mean.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <set>

#include "io/remote/transport.h"

namespace feedline::remote {

// What a server says of an object.
struct ObjectVersion {
  int64_t size = -1;  // Unknown only while a body of no stated length arrives.
  int64_t modified = -1;
  std::string etag;

  // Whether any change of the content gives another version. Times are only to the second.
  bool is_exact() const { return !etag.empty() && !etag.starts_with("W/"); }

  FileVersion as_file_version() const;
};

// Makes `known` the version that was `seen`, or fails as for a bad file if it is another.
void pin_version(std::optional<ObjectVersion>& known, const ObjectVersion& seen);

// Whether the error is the one above.
bool says_changed(const std::exception& error);

// Any number of threads may use it. Its errors give the cause, and the host if that is to blame.
class Client {
 public:
  // It gets bytes of the object with their offset in it. An offset may come again.
  using Sink = std::function<void(int64_t offset, std::string_view bytes)>;

  Client(std::unique_ptr<Transport> transport, const StorageOptions& options);

  // Gets `count` bytes, or as many as there are, and returns how many that were. All are of one
  // version: `version`, which is set if it is empty and the object reaches to `offset`.
  int64_t fetch(const std::string& url, int64_t offset, int64_t count,
                std::optional<ObjectVersion>& version, const Sink& sink);

  Page list(const std::string& prefix, const PageRequest& page);

  bool has_succeeded() const { return has_succeeded_; }
  const Transport& transport() const { return *transport_; }

  void note_cache_hit(int64_t bytes);
  void warn(const std::string& topic, const std::string& text);  // Once for each topic.
  StorageReport take_report();

 private:
  class Patience;

  Reply send(const Request& request, const Transport::Receiver& receive);
  void note_success(const Request& request);

  // Throws unless the request is to be made again. Otherwise it waits until then.
  void handle_failure(const Request& request, const Reply& reply, Patience& patience);
  bool others_are_readable(const Request& request, const Reply& reply);

  const std::unique_ptr<Transport> transport_;
  const double retry_seconds_;
  const int max_requests_;

  std::mutex mutex_;
  std::condition_variable request_ended_;
  int open_requests_ = 0;
  std::atomic<bool> has_succeeded_ = false;
  std::string last_read_;  // The URL of an object that could be read.
  StorageReport report_;
  std::set<std::string> topics_;
};

}  // namespace feedline::remote
