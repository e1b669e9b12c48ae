// Turning s3:// paths into requests: the bucket's server, its region and the credentials.
#pragma once

#include <map>

#include "aws.h"

namespace feedline::remote {

// Any number of threads may use it, from inside the exit gate.
class S3 {
 public:
  explicit S3(const StorageOptions& options);

  // "" for Amazon's.
  const std::string& endpoint() const { return endpoint_; }

  Reply get(const Http& http, const Request& request, const Transport::Receiver& receive) const;

 private:
  std::string region_of(const std::string& bucket) const;
  std::string url_of(const std::string& bucket, const std::string& region) const;

  AwsProfile profile_;
  bool anonymous_;
  std::string endpoint_;
  std::string region_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::string> regions_;  // Of the buckets that are elsewhere.
};

}  // namespace feedline::remote
