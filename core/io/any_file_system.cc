// The FileSystem that readers use: it hands each path to the local one or to the remote one.
#include <atomic>
#include <mutex>

#include "base/urls.h"
#include "io/remote/remote_file_system.h"

namespace feedline {
namespace {

class AnyFileSystem final : public FileSystem {
 public:
  explicit AnyFileSystem(StorageOptions options) : options_(std::move(options)) {}

  std::vector<FolderEntry> list(const std::string& folder) const override {
    return of(folder).list(folder);
  }
  PathKind kind_of(const std::string& path) const override { return of(path).kind_of(path); }
  std::string real_path(const std::string& folder) const override {
    return of(folder).real_path(folder);
  }
  int64_t size_of(const std::string& path) const override { return of(path).size_of(path); }
  std::unique_ptr<File> open(const std::string& path) const override { return of(path).open(path); }
  std::unique_ptr<File> load(const std::string& path) const override { return of(path).load(path); }

  int calls_at_once() const override { return has_remote_ ? options_.max_requests : 0; }
  StorageReport take_report() const override {
    return has_remote_ ? remote_->take_report() : StorageReport();
  }

 private:
  const FileSystem& of(const std::string& path) const {
    if (!is_url(path)) return *local_;
    remote::check_url(path);
    if (has_remote_) return *remote_;
    const std::scoped_lock lock(mutex_);
    if (!remote_) remote_ = remote::make_file_system(options_);
    has_remote_ = true;
    return *remote_;
  }

  StorageOptions options_;
  std::shared_ptr<const FileSystem> local_ = local_file_system();
  mutable std::mutex mutex_;
  mutable std::unique_ptr<const FileSystem> remote_;  // Made for the first URL.
  mutable std::atomic<bool> has_remote_ = false;
};

}  // namespace

std::shared_ptr<const FileSystem> any_file_system(StorageOptions options) {
  return std::make_shared<AnyFileSystem>(std::move(options));
}

}  // namespace feedline
