#include "ops/readers/storage.h"

#include <algorithm>

#include "base/urls.h"
#include "io/storage_options.h"
#include "op/common_args.h"

namespace feedline {
namespace {

bool names_a_url(const Args& args) {
  return std::ranges::any_of(args, [](const auto& named) {
    const auto* texts = std::get_if<Value::Strings>(&named.second.items());
    return texts != nullptr && named.first != "endpoint_url" && std::ranges::any_of(*texts, is_url);
  });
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
  return Store(any_file_system(std::move(options), names_a_url(args)));
}

Expanded find_files(const Store& store, const std::vector<std::string>& patterns,
                 const NameFilter& in_folders) {
  return store.call([patterns, in_folders](const FileSystem& files) {
    return expand_paths(files, patterns, in_folders);
  });
}

}  // namespace feedline
