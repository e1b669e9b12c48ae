#include "ops/readers/storage.h"

#include <algorithm>

#include "base/text.h"
#include "base/urls.h"
#include "base/warnings.h"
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

bool has_word(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string text = to_lower(name);
  const auto is_letter = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  for (auto start = text.begin(); start != text.end();) {
    const auto end = std::find_if_not(start, text.end(), is_letter);
    if (std::ranges::count(words, std::string_view(start, end)) > 0) return true;
    start = std::find_if(end, text.end(), is_letter);
  }
  return false;
}

// Hugging Face and TensorFlow keep all the splits of a data set in one folder.
void warn_of_mixed_splits(const std::string& entry, const Expanded& found, size_t place) {
  const std::string folder = entry.ends_with('/') ? entry : entry + '/';
  int64_t training = -1;
  int64_t held_out = -1;
  for (int64_t i = found.starts[place]; i < found.starts[place + 1]; ++i) {
    std::string_view name = found.paths.names[i];
    if (!name.starts_with(folder)) return;
    name.remove_prefix(folder.size());
    const bool trains = has_word(name, {"train", "training"});
    const bool is_held_out = has_word(name, {"test", "val", "valid", "validation", "dev", "eval"});
    if (trains != is_held_out) (trains ? training : held_out) = i;
  }
  if (training < 0 || held_out < 0) return;
  Warnings::of_process().add(cat("a folder with both '", found.paths.as_given(training), "' and '",
                                 found.paths.as_given(held_out),
                                 "' is read as one data set; name one split's files, as with ",
                                 "'train-*', or give a pattern for all to confirm it"));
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
  Expanded found = store.call([patterns, in_folders](const FileSystem& files) {
    return expand_paths(files, patterns, in_folders);
  });
  for (size_t k = 0; k < patterns.size(); ++k) warn_of_mixed_splits(patterns[k], found, k);
  return found;
}

}  // namespace feedline
