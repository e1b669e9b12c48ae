#include "io/remote/remote_file_system.h"

#include <algorithm>
#include <cstring>

#include "base/outage.h"
#include "base/text.h"
#include "base/urls.h"
#include "io/io_threads.h"
#include "io/memory_file.h"
#include "io/remote/object.h"
#include "io/shared_bytes.h"

namespace feedline::remote {
namespace {

// Whoever asks for a file's size will read it next, so that request brings its start along.
constexpr int64_t kFirstBytes = 256 << 10;

// Small reads that go forward by small steps, as through a tar file's headers, get ever more bytes
// in advance. A megabyte takes about as long as a request.
constexpr int64_t kSmallRead = 2 << 20;
constexpr int64_t kSmallStep = 1 << 20;
constexpr int64_t kLeastAdvance = 32 << 10;
constexpr int64_t kMostAdvance = 16 << 20;

class RemoteFile final : public File {
 public:
  RemoteFile(std::shared_ptr<Remote> remote, std::string url)
      : object_(std::move(remote), std::move(url)) {}

  FileVersion version() const override {
    if (!object_.known_version()) fill_window(0, kFirstBytes);
    return object_.version().as_file_version();
  }

  void read(int64_t offset, void* to, int64_t count) const override {
    std::span<char> rest(static_cast<char*>(to), count);
    if (rest.empty()) return;
    std::unique_lock lock(mutex_);
    const bool follows = last_end_ >= 0 && offset >= last_end_ && offset - last_end_ <= kSmallStep;
    last_end_ = offset + count;
    const std::shared_ptr<const Window> window = window_;
    lock.unlock();
    if (window) window->serve(offset, rest);
    if (rest.empty()) return;

    const bool advances = follows && count <= kSmallRead;
    lock.lock();
    advance_ = advances ? std::clamp(4 * advance_, kLeastAdvance, kMostAdvance) : 0;
    const int64_t advance = advance_;
    lock.unlock();
    if (advances) {
      fill_window(offset, std::ssize(rest) + advance)->serve(offset, rest);
    } else {
      rest = rest.subspan(object_.read(offset, rest));
    }
    if (!rest.empty()) fail_bad_file("the object ends before byte ", offset + std::ssize(rest));
  }

 private:
  struct Window {
    int64_t start = 0;
    int64_t size = 0;
    std::shared_ptr<char[]> bytes;

    // Copies what it has of the start of a read, and moves the two past that.
    void serve(int64_t& offset, std::span<char>& to) const {
      if (offset < start || offset >= start + size) return;
      const int64_t count = std::min(std::ssize(to), start + size - offset);
      std::memcpy(to.data(), bytes.get() + (offset - start), count);
      offset += count;
      to = to.subspan(count);
    }
  };

  std::shared_ptr<const Window> fill_window(int64_t offset, int64_t count) const {
    const auto window = std::make_shared<Window>();
    window->start = offset;
    window->bytes = shared_buffer(count);
    window->size = object_.read(offset, std::span(window->bytes.get(), count));
    const std::scoped_lock lock(mutex_);
    return window_ = window;
  }

  mutable Object object_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Window> window_;
  mutable int64_t last_end_ = -1;
  mutable int64_t advance_ = 0;
};

std::string as_folder(const std::string& url) { return url.ends_with('/') ? url : url + '/'; }

// What follows the bucket in an s3:// path.
std::string_view key_of(std::string_view url) {
  const size_t slash = url.find('/', url.find("://") + 3);
  return slash == std::string_view::npos ? "" : url.substr(slash + 1);
}

class RemoteFileSystem final : public FileSystem {
 public:
  explicit RemoteFileSystem(const StorageOptions& options) {
    const auto& hooks = module_hooks<TransportHooks>("reading s3://, http:// and https:// paths");
    remote_ = std::make_shared<Remote>(hooks.make(options, check_not_abandoned), options);
  }

  std::vector<FolderEntry> list(const std::string& folder) const override {
    const std::string shown = path_without_secrets(folder);
    require(!is_web_url(folder), "cannot list the folder '", shown,
            "', as HTTP has no listings; name the files, in a list or with braces such as "
            "{000..127}");
    try {
      return list_bucket(as_folder(folder));
    } catch (const Error& error) {
      throw error.within(cat("cannot list the folder '", shown, "'"));
    }
  }

  PathKind kind_of(const std::string& path) const override {
    try {
      const bool is_in_bucket = !is_web_url(path);
      const bool may_be_file = !is_in_bucket || (!key_of(path).empty() && !path.ends_with('/'));
      const std::optional<Error> refusal = may_be_file ? try_file(path) : std::nullopt;
      if (may_be_file && !refusal) return PathKind::kFile;
      if (is_in_bucket) return has_keys(as_folder(path)) ? PathKind::kFolder : PathKind::kMissing;
      if (refusal && refusal->fault() != Fault::kBadSample) throw Error(*refusal);
      return PathKind::kMissing;
    } catch (const Error& error) {
      throw error.within(cat("cannot look up '", path_without_secrets(path), "'"));
    }
  }

  std::string real_path(const std::string& folder) const override { return folder; }

  int64_t size_of(const std::string& path) const override {
    return Object(remote_, path).version().size;
  }

  std::unique_ptr<File> open(const std::string& path) const override {
    return std::make_unique<RemoteFile>(remote_, path);
  }

  // Nothing of the old version has been used yet, so an object that changes gets a second try.
  std::unique_ptr<File> load(const std::string& path) const override {
    for (bool is_last_try = false;; is_last_try = true) {
      try {
        Object object(remote_, path);
        std::string bytes = object.read_all();
        return file_in_memory(std::move(bytes), object.version().as_file_version());
      } catch (const Error& error) {
        if (is_last_try || !says_changed(error)) throw;
      }
    }
  }

  StorageReport take_report() const override { return remote_->client.take_report(); }

 private:
  // Why the object cannot be had, if that may be because the path is a folder's.
  std::optional<Error> try_file(const std::string& path) const {
    try {
      size_of(path);
      return std::nullopt;
    } catch (const Error& error) {
      if (error.fault() != Fault::kBadSample && !says_forbidden(error)) throw;
      return error;
    }
  }

  bool has_keys(const std::string& prefix) const {
    try {
      const Page page = remote_->client.list(prefix, {.most_keys = 2});
      return key_of(prefix).empty() || !page.keys.empty() || !page.prefixes.empty() ||
             !page.next_token.empty();
    } catch (const Error& error) {
      // Credentials that have served for something else are good, and only lack the right to list.
      if (!says_forbidden(error) || !remote_->client.has_succeeded()) throw;
      return false;
    }
  }

  std::vector<FolderEntry> list_bucket(const std::string& prefix) const {
    const std::string_view start = key_of(prefix);
    std::vector<FolderEntry> entries;
    bool exists = start.empty();
    const auto add = [&](std::string_view key, PathKind kind) {
      exists = true;
      if (!key.starts_with(start)) fail(Status::kIo, "the server lists the key '", key, "' in it");
      key.remove_prefix(start.size());
      if (key.ends_with('/')) {
        key.remove_suffix(1);
        kind = PathKind::kFolder;
      }
      // An empty object of the folder's own name marks it.
      if (!key.empty()) entries.push_back({std::string(key), kind});
    };
    for (PageRequest next;;) {
      Page page = remote_->client.list(prefix, next);
      for (const std::string& key : page.keys) add(key, PathKind::kFile);
      for (const std::string& key : page.prefixes) add(key, PathKind::kFolder);
      if (page.next_token.empty()) break;
      if (page.next_token == next.token) fail(Status::kIo, "the server repeats a page");
      next.token = std::move(page.next_token);
    }
    if (!exists) fail(Status::kNotFound, "no key begins with '", start, "'");
    const auto both = [](const FolderEntry& entry) { return std::tie(entry.name, entry.kind); };
    std::ranges::sort(entries, {}, both);
    entries.erase(std::ranges::unique(entries, {}, both).begin(), entries.end());
    return entries;
  }

  std::shared_ptr<Remote> remote_;
};

}  // namespace

std::unique_ptr<const FileSystem> make_file_system(const StorageOptions& options) {
  return std::make_unique<RemoteFileSystem>(options);
}

void check_url(const std::string& url) {
  const std::string scheme = to_lower(scheme_of(url));
  if (scheme != "s3" && scheme != "http" && scheme != "https") {
    fail(Status::kInvalidArgument, "cannot read '", path_without_secrets(url),
         "', expected a local path or one that begins with s3://, http:// or https://; for another "
         "store that speaks S3, write s3:// and give `endpoint_url`");
  }
  if (lacks_its_secret(url)) {
    fail(Status::kInvalidArgument, "the password or the query of '", url,
         "' was left out when the graph was stored; give the reader the whole URL again");
  }
  if (scheme == "s3" && path_without_secrets(url) != url) {
    fail(Status::kInvalidArgument, "'", path_without_secrets(url),
         "' holds credentials; put them in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or in a "
         "profile");
  }
}

}  // namespace feedline::remote
