// Fetching whole files from remote storage, each by one request and ahead of its step.
#pragma once

#include <mutex>

#include "io/fetch_ahead.h"
#include "io/paths.h"
#include "io/store.h"

namespace feedline {

class RunContext;

// Every call must be given the same store.
class RemoteFiles {
 public:
  explicit RemoteFiles(std::shared_ptr<const Paths> paths);

  // Whether some path is a URL. Only then may `take` be called; it reads the local ones too.
  explicit operator bool() const { return first_url_.has_value(); }

  // For the Source's members of these names.
  int64_t samples_ahead(const Store& store) const;
  void expect(const Store& store, std::span<const int64_t> indices, bool starts_over) const;

  // The files at `indices`, in memory. That of a failed sample or a negative index is null.
  std::vector<std::unique_ptr<File>> take(const Store& store, RunContext& context,
                                          std::span<const int64_t> indices) const;

 private:
  const FetchAhead& fetch_ahead(const Store& store) const;

  std::shared_ptr<const Paths> paths_;
  std::optional<std::string> first_url_;
  mutable std::atomic<bool> fetches_ahead_ = false;
  mutable std::mutex mutex_;
  mutable std::optional<FetchAhead> fetch_ahead_;
};

}  // namespace feedline
