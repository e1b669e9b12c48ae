// What the AWS SDK does for us: finding credentials and settings, and reading S3's XML. Only aws.cc
// includes its headers. Everything here is to be called from inside the exit gate.
#pragma once

#include "http.h"

namespace feedline::remote {

struct FoundKeys {
  AwsKeys keys;
  std::string source;  // In words.
};

// One profile of AWS's files, with the variables that override it. Any thread may use it.
class AwsProfile {
 public:
  // An empty name stands for that of AWS_PROFILE, or the default. Throws for an unknown one.
  explicit AwsProfile(const std::string& name);
  ~AwsProfile();
  AwsProfile(const AwsProfile&) = delete;
  AwsProfile& operator=(const AwsProfile&) = delete;

  // These are empty if they are not set.
  const std::string& region() const { return region_; }
  const std::string& endpoint() const { return endpoint_; }

  // Empty if there are none. The SDK renews those that are about to expire.
  std::optional<FoundKeys> find_keys() const;

  // Has the next search start afresh, as the files may have been renewed.
  void forget_keys() const;

  // The places that `find_keys` looks in, in words.
  std::string places() const;

 private:
  struct Search;

  std::string name_;
  bool is_chosen_;  // By the reader's argument, which then beats the variables.
  std::string region_;
  std::string endpoint_;
  std::unique_ptr<Search> search_;
};

std::optional<Page> parse_listing(const std::string& xml);

// The text of a member of an S3 error, such as "Code", or "".
std::string member_of_error(const std::string& xml, const char* name);

}  // namespace feedline::remote
