// The indexes that would be costly to make again for a file's next clip.
#pragma once

#include <mutex>
#include <unordered_map>

#include "codec/video.h"

namespace feedline {

// Any thread may use it. Once it is full it keeps what it has, which under a shuffle hits as often
// as any other rule.
class IndexCache {
 public:
  // `key` stands for the file's content.
  std::unique_ptr<VideoFile> open(uint64_t key, const MediaBytes& bytes,
                                  const VideoChecks& checks) {
    std::unique_lock lock(mutex_);
    const auto found = indexes_.find(key);
    const std::shared_ptr<const VideoIndex> known =
        found != indexes_.end() ? found->second : nullptr;
    lock.unlock();
    std::unique_ptr<VideoFile> file = video_hooks().open(bytes, known, checks);
    const std::shared_ptr<const VideoIndex> index = file->index();
    lock.lock();
    if (index->is_costly && bytes_ + index->bytes <= kMostBytes &&
        indexes_.emplace(key, index).second) {
      bytes_ += index->bytes;
    }
    return file;
  }

 private:
  static constexpr int64_t kMostBytes = 256 << 20;

  std::mutex mutex_;
  std::unordered_map<uint64_t, std::shared_ptr<const VideoIndex>> indexes_;
  int64_t bytes_ = 0;
};

}  // namespace feedline
