#include "s3.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace feedline::remote {
namespace {

// Whether it has only letters, digits and these.
bool is_word(std::string_view text, std::string_view signs) {
  constexpr size_t kLongest = 255;
  return !text.empty() && text.size() <= kLongest &&
         std::ranges::all_of(to_lower(text), [&](char c) {
           return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ||
                  signs.find(c) != std::string_view::npos;
         });
}

std::string escaped_key(std::string_view key) {
  std::string path;
  for (size_t slash = key.find('/'); slash != std::string_view::npos; slash = key.find('/')) {
    path.append(escaped(key.substr(0, slash))).append("/");
    key.remove_prefix(slash + 1);
  }
  return path + escaped(key);
}

std::string query_of(const PageRequest& page, std::string_view prefix) {
  std::string query = "?";
  if (!page.token.empty()) query += "continuation-token=" + escaped(page.token) + "&";
  query += "delimiter=%2F&list-type=2";
  if (page.most_keys != 0) query += cat("&max-keys=", page.most_keys);
  return prefix.empty() ? query : query + "&prefix=" + escaped(prefix);
}

}  // namespace

S3::S3(const StorageOptions& options)
    : profile_(options.profile),
      anonymous_(options.anonymous),
      endpoint_(options.endpoint_url.empty() ? profile_.endpoint() : options.endpoint_url),
      region_(options.region.empty() ? profile_.region() : options.region) {
  if (region_.empty()) region_ = "us-east-1";
  require(is_word(region_, "-_"), "the region is '", region_, "', expected one such as us-east-1");
  if (endpoint_.empty()) return;
  const std::string lower = to_lower(endpoint_);
  require((lower.starts_with("http://") || lower.starts_with("https://")) &&
              lower.find_first_of("@?#") == std::string::npos,
          "the S3 endpoint must be a URL such as https://host:9000, with no password or query");
  while (endpoint_.ends_with('/')) endpoint_.pop_back();
}

std::string S3::region_of(const std::string& bucket) const {
  const std::scoped_lock lock(mutex_);
  const auto known = regions_.find(bucket);
  return known != regions_.end() ? known->second : region_;
}

// Amazon wants the bucket in the host's name, but its certificates do not cover a name with dots.
std::string S3::url_of(const std::string& bucket, const std::string& region) const {
  if (!endpoint_.empty()) return endpoint_ + '/' + bucket;
  const std::string host =
      "s3." + region + ".amazonaws.com" + (region.starts_with("cn-") ? ".cn" : "");
  const bool suits_host = is_word(bucket, "-") && bucket == to_lower(bucket);
  return suits_host ? "https://" + bucket + '.' + host : "https://" + host + '/' + bucket;
}

Reply S3::get(const Http& http, const Request& request, const Transport::Receiver& receive) const {
  const std::string_view path = std::string_view(request.url).substr(request.url.find("://") + 3);
  const std::string bucket(path.substr(0, path.find('/')));
  const std::string_view key = path.substr(std::min(bucket.size() + 1, path.size()));
  require(is_word(bucket, "-._") && !bucket.starts_with('.'), "expected s3://bucket/key");
  if (!request.page && key.empty()) fail_bad_file("it is a bucket, not an object");

  HttpRequest sent = {.offset = request.offset, .count = request.count, .is_for_s3 = true};
  std::string source;
  if (!anonymous_) {
    std::optional<FoundKeys> found = profile_.find_keys();
    if (!found) {
      return {.mishap = Mishap::kNoCredentials,
              .cause = cat("found no AWS credentials in ", profile_.places(),
                           "; anonymous=true reads a public bucket")};
    }
    sent.keys = std::move(found->keys);
    source = std::move(found->source);
  }
  for (bool may_move = true;; may_move = false) {
    sent.region = region_of(bucket);
    sent.url = url_of(bucket, sent.region) + '/' +
               (request.page ? query_of(*request.page, key) : escaped_key(key));
    HttpReply answer = http.get(sent, receive);
    Reply& reply = answer.reply;
    reply.credentials = source;
    if (reply.status < 300 || reply.mishap != Mishap::kNone) return std::move(reply);
    // The rest of an error may repeat the request, with its credentials.
    const std::string code = member_of_error(answer.error_body, "Code");
    if (is_word(code, ".")) reply.cause = code;
    if (reply.status == 400 || (reply.status == 403 && code != "AccessDenied")) {
      profile_.forget_keys();
    }
    std::string region = answer.bucket_region;
    if (region.empty()) region = member_of_error(answer.error_body, "Region");
    if (!may_move || !is_word(region, "-_") || region == sent.region) return std::move(reply);
    const std::scoped_lock lock(mutex_);
    regions_[bucket] = region;
  }
}

}  // namespace feedline::remote
