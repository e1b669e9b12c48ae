#include "ops/readers/remote_files.h"

#include "io/memory_file.h"
#include "ops/readers/read_samples.h"
#include "ops/readers/storage.h"

namespace feedline {
namespace {

using Files = std::vector<std::unique_ptr<File>>;

// On the store's threads, for a caller that does not say what comes next.
Files fetch_now(const Store& store, RunContext& context, std::shared_ptr<const Paths> paths,
                const std::vector<int64_t>& indices) {
  const auto loaded = std::make_shared<Files>(indices.size());
  read_samples(
      store, context,
      [loaded, paths = std::move(paths), indices](const FileSystem& files, int64_t i) {
        (*loaded)[i] = read_into_memory(files, paths->absolute(indices[i]));
      },
      [&](int64_t i) { return indices[i] < 0 ? 0 : kSystemCallCost; });
  return std::move(*loaded);
}

}  // namespace

RemoteFiles::RemoteFiles(std::shared_ptr<const Paths> paths) : paths_(std::move(paths)) {
  for (int64_t i = 0; i < paths_->size() && !first_url_; ++i) {
    if (paths_->is_remote(i)) first_url_ = paths_->absolute(i);
  }
}

const FetchAhead& RemoteFiles::fetch_ahead(const Store& store) const {
  const std::scoped_lock lock(mutex_);
  if (fetch_ahead_) return *fetch_ahead_;
  store.files()->open(first_url_.value());  // It makes no request, but tells the store of URLs.
  return fetch_ahead_.emplace(store.files(), [paths = paths_](const FileSystem& files, int64_t i) {
    return read_into_memory(files, paths->absolute(i));
  });
}

int64_t RemoteFiles::samples_ahead(const Store& store) const {
  return first_url_ ? fetch_ahead(store).samples_ahead() : 0;
}

void RemoteFiles::expect(const Store& store, std::span<const int64_t> indices,
                         bool starts_over) const {
  if (!first_url_) return;
  fetch_ahead(store).expect(indices, starts_over);
  fetches_ahead_ = true;
}

std::vector<std::unique_ptr<File>> RemoteFiles::take(const Store& store, RunContext& context,
                                                     std::span<const int64_t> indices) const {
  std::vector<int64_t> wanted(indices.begin(), indices.end());
  for (int64_t i = 0; i < context.size(); ++i) {
    if (context.failed(i)) wanted[i] = -1;
  }
  if (!fetches_ahead_) {
    store.files()->open(first_url_.value());
    return fetch_now(store, context, paths_, wanted);
  }
  const FetchAhead& ahead = fetch_ahead(store);
  const StorageWait wait(store, context);
  std::vector<FetchAhead::Loaded> loaded = ahead.take(wanted, context.work().cancelled());
  Files files(loaded.size());
  for (int64_t i = 0; i < context.size(); ++i) {
    const std::optional<Error>& failure = loaded[i].failure;
    if (failure && failure->fault() == Fault::kOther) {
      throw failure->within(cat("sample ", i, " (", paths_->as_given(indices[i]), ")"));
    }
    if (failure) context.fail_sample(i, *failure);
    files[i] = std::move(loaded[i].file);
  }
  return files;
}

}  // namespace feedline
