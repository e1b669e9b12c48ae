#include "ops/readers/storage.h"

#include <algorithm>

#include "base/urls.h"
#include "io/storage_options.h"
#include "op/common_args.h"

namespace feedline {
namespace {

bool has_lost_a_slash(const std::string& path) {
  return (path.starts_with("s3:/") || path.starts_with("http:/") || path.starts_with("https:/")) &&
         !is_url(path);
}

const std::string* first_url_in(const Args& args) {
  for (const auto& [name, value] : args) {
    const auto* texts = std::get_if<Value::Strings>(&value.items());
    if (texts == nullptr || name == "endpoint_url") continue;
    require(std::ranges::none_of(*texts, has_lost_a_slash), "argument '", name,
            "' is a URL with one slash after its colon; give URLs as strings, as a path object "
            "drops the second");
    const auto url = std::ranges::find_if(*texts, is_url);
    if (url != texts->end()) return &*url;
  }
  return nullptr;
}

}  // namespace

Store open_store(const Args& args) {
  StorageOptions options = {.endpoint_url = text_of(args, "endpoint_url"),
                            .region = text_of(args, "region"),
                            .profile = text_of(args, "profile"),
                            .anonymous = args.flag("anonymous"),
                            .token_variable = text_of(args, "token_variable"),
                            .disk_cache = text_of(args, "disk_cache"),
                            .disk_cache_bytes = args.integer("disk_cache_bytes"),
                            .retry_seconds = args.floats("retry_seconds")[0],
                            .timeout_seconds = args.floats("timeout_seconds")[0],
                            .max_requests = static_cast<int>(args.integer("max_requests"))};
  if (!options.disk_cache.empty()) {
    require(!is_url(options.disk_cache), "argument 'disk_cache' is a URL, expected a local folder");
    options.disk_cache = path_in(working_directory_if_any(), options.disk_cache);
  }
  std::shared_ptr<const FileSystem> files = any_file_system(std::move(options));
  // This makes no request. It refuses what cannot work, and tells the store that it is remote.
  if (const std::string* url = first_url_in(args)) files->open(*url);
  return Store(std::move(files));
}

Expanded find_files(const Store& store, const std::vector<std::string>& patterns,
                    const NameFilter& in_folders) {
  return store.call([patterns, in_folders](const FileSystem& files) {
    return expand_paths(files, patterns, in_folders);
  });
}

}  // namespace feedline
