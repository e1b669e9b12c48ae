// GET requests through libcurl, on connections that are kept between them.
#pragma once

#include <mutex>

#include "io/remote/transport.h"

namespace feedline::remote {

struct AwsKeys {
  std::string id;
  std::string secret;
  std::string session_token;
};

struct HttpRequest {
  std::string url;
  int64_t offset = 0;
  int64_t count = kToTheEnd;
  std::string bearer_token;

  // S3's paths are sent as they are, and its redirects are not followed: libcurl would take the
  // session token along.
  bool is_for_s3 = false;
  std::string region;
  AwsKeys keys;  // The request is signed if there are any.
};

struct HttpReply {
  Reply reply;
  std::string error_body;     // Its start.
  std::string bucket_region;  // Where S3 says that the bucket is.
};

// The value of an environment variable, or "".
std::string variable(const char* name);

// With all escaped but letters, digits and "-._~".
std::string escaped(std::string_view text);

// Any number of threads may use it, from inside the exit gate.
class Http {
 public:
  Http(double timeout_seconds, void (*check_wanted)());
  ~Http();
  Http(const Http&) = delete;
  Http& operator=(const Http&) = delete;

  HttpReply get(const HttpRequest& request, const Transport::Receiver& receive) const;

 private:
  class Connection;

  double timeout_seconds_;
  void (*check_wanted_)();
  std::string certificates_;  // The file of those to trust, or "" for libcurl's own.
  std::string certificates_for_s3_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace feedline::remote
