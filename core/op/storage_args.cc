#include "op/storage_args.h"

#include <algorithm>
#include <cstdlib>

#include "base/urls.h"

namespace feedline {
namespace {

// What does not look like a variable's name may be the token itself, given by mistake.
bool may_be_token(const std::string& text) {
  return std::getenv(text.c_str()) == nullptr &&
         text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != std::string::npos;
}

}  // namespace

std::vector<ArgSpec> storage_args() {
  return {
      {.name = "endpoint_url",
       .type = ArgType::kString,
       .doc = "The server of s3:// paths, such as `http://localhost:9000`. By default that of "
              "AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL or the profile, and otherwise Amazon's."},
      {.name = "region",
       .type = ArgType::kString,
       .doc = "The region of s3:// paths. By default that of AWS_REGION, AWS_DEFAULT_REGION or the "
              "profile. If the server names another, that one is used."},
      {.name = "profile",
       .type = ArgType::kString,
       .doc = "The profile in AWS's files whose credentials and settings s3:// paths use."},
      {.name = "anonymous",
       .type = ArgType::kBool,
       .doc = "Read s3:// paths with no credentials, as from a public bucket.",
       .default_value = false},
      {.name = "token_variable",
       .type = ArgType::kString,
       .doc = "The name of an environment variable, such as `HF_TOKEN`, that holds a bearer token "
              "for http:// and https:// paths."},
      {.name = "disk_cache",
       .type = ArgType::kString,
       .doc = "A local folder in which to keep what is read from remote paths. Processes may "
              "share it.",
       .is_path = true},
      {.name = "disk_cache_bytes",
       .type = ArgType::kInt,
       .doc = "The most that `disk_cache` may hold.",
       .default_value = int64_t{10} << 30,
       .min = 2 << 20},
      {.name = "retry_seconds",
       .type = ArgType::kFloat,
       .doc = "For how long a remote read that makes no progress is tried again.",
       .default_value = 120.0,
       .min = 0,
       .max = 1e7},
      {.name = "timeout_seconds",
       .type = ArgType::kFloat,
       .doc = "How long a server may stay silent before the request is made again.",
       .default_value = 20.0,
       .min = 0.01,
       .max = 1e7},
      {.name = "max_requests",
       .type = ArgType::kInt,
       .doc = "The most requests to remote storage that the reader has open at once.",
       .default_value = 128,
       .min = 1,
       .max = 1024},
  };
}

bool is_storage_arg(std::string_view name) {
  return std::ranges::count(storage_args(), name, &ArgSpec::name) != 0;
}

Args as_stored(const Args& args, std::span<const ArgSpec> specs) {
  Args stored = args;
  const Value* root = args.find("file_root");
  const auto* roots = root != nullptr ? std::get_if<Value::Strings>(&root->items()) : nullptr;
  const bool is_on_web = roots != nullptr && std::ranges::any_of(*roots, is_web_url);
  for (const auto& [name, value] : args) {
    const auto* texts = std::get_if<Value::Strings>(&value.items());
    if (texts == nullptr) continue;
    if (name == "token_variable" && std::ranges::any_of(*texts, may_be_token)) {
      stored.set(name, Value::Strings{std::string(kSecretMask)});
    }
    if (!find_spec(specs, name).is_path && name != "endpoint_url") continue;
    const bool has_queries = is_on_web && name == "files";
    if (!has_queries && std::ranges::none_of(*texts, is_url)) continue;
    Value::Strings masked;
    for (const std::string& text : *texts) {
      const bool is_name = has_queries && !is_url(text) && !text.starts_with('/');
      masked.push_back(is_name ? query_without_secrets(text) : path_without_secrets(text));
    }
    stored.set(name, std::move(masked));
  }
  return stored;
}

}  // namespace feedline
