// Fetching samples from remote storage before their steps begin, many at once.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/cancel.h"
#include "base/error.h"
#include "io/file_system.h"

namespace feedline {

// It has a thread for each of the file system's `calls_at_once`. Any number of threads may use it.
class FetchAhead {
 public:
  // It gives a sample's bytes as a file in memory. It must own all that it touches, as nobody waits
  // for its threads.
  using Load = std::function<std::unique_ptr<File>(const FileSystem&, int64_t index)>;

  struct Loaded {
    std::unique_ptr<File> file;
    std::optional<Error> failure;
  };

  FetchAhead(std::shared_ptr<const FileSystem> files, Load load);
  ~FetchAhead();
  FetchAhead(const FetchAhead&) = delete;
  FetchAhead& operator=(const FetchAhead&) = delete;

  // For the Source's members of these names. What waits to be taken is bounded in bytes too.
  int64_t samples_ahead() const;
  void expect(std::span<const int64_t> indices, bool starts_over) const;

  // Waits for these samples, expected or not; a negative index gives neither a file nor a failure.
  // A failure that is not its sample's fault ends the wait, and the rest then have neither. It
  // throws if it is cancelled or interrupted.
  std::vector<Loaded> take(std::span<const int64_t> indices, const CancelFlag* cancelled) const;

 private:
  class State;
  std::shared_ptr<State> state_;  // Each thread has a share in it.
};

}  // namespace feedline
