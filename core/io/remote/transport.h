// Single requests to S3 and to web servers, which the arrow module makes for the core.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/module.h"
#include "io/storage_options.h"

namespace feedline::remote {

constexpr int64_t kToTheEnd = -1;

// A page of the keys and folders that begin with an s3:// path.
struct PageRequest {
  std::string token;  // From the page before.
  int most_keys = 0;  // 0 leaves it to the server.
};

struct Request {
  std::string url;
  int64_t offset = 0;
  int64_t count = kToTheEnd;
  std::optional<PageRequest> page;
};

// What kept an answer from arriving whole.
enum class Mishap : uint8_t {
  kNone,
  kBrokenOff,    // A timeout, a reset or a short body.
  kUnreachable,  // The host is unknown, or takes no connections.
  kNoCredentials,
  kLasting,  // Trying again is of no use, as with a certificate that is not trusted.
};

struct Reply {
  Mishap mishap = Mishap::kNone;
  std::string cause;  // The mishap in words, or the server's code for an error, such as NoSuchKey.
  int status = 0;
  int64_t length = -1;    // Of the body, if it is stated.
  int64_t modified = -1;  // In seconds since 1970, if it is stated.
  int64_t retry_after_seconds = 0;
  std::string content_range;
  std::string etag;
  std::string credentials;  // Where those that were sent are from, in words. Empty for none.
};

struct Page {
  std::vector<std::string> keys;
  std::vector<std::string> prefixes;  // Each ends with '/'.
  std::string next_token;             // Empty on the last page.
};

// Any number of threads may use one.
class Transport {
 public:
  // It gets the body of a successful answer piece by piece, and returns whether it wants more.
  using Receiver = std::function<bool(const Reply& head, std::string_view piece)>;

  Transport() = default;
  virtual ~Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;

  // One try, with its redirects. It throws for a malformed URL, and what `receive` throws.
  virtual Reply get(const Request& request, const Receiver& receive) const = 0;

  // Empty if the text is no page of a listing.
  virtual std::optional<Page> parse_page(const std::string& body) const = 0;

  // The server that s3:// paths are on, or "" for Amazon's.
  virtual std::string s3_endpoint() const = 0;
};

struct TransportHooks {
  static constexpr HooksName kName = {"arrow", "fdl_transport_hooks"};

  // A request calls `check_wanted` now and then, which throws to end it.
  std::unique_ptr<Transport> (*make)(const StorageOptions& options, void (*check_wanted)());
};

}  // namespace feedline::remote
