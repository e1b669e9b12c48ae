// The places in its blocks that a reader has passed lately, or was told of by a checkpoint.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "dataset/block_order.h"
#include "dataset/bookmark.h"

namespace feedline {

// It forgets the oldest, so its memory is bounded. Any number of threads may use it.
class Bookmarks {
 public:
  void add(const Bookmark& bookmark);

  // The block's last one that is not after this sample.
  std::optional<Bookmark> find(int64_t block, int64_t sample) const;

  // Those that the order's own rank needs to go on, once all ranks have had `offset` samples.
  std::vector<Bookmark> needed_at(const BlockOrder& order, int64_t seed, int64_t epoch,
                                  int64_t offset) const;

 private:
  using ByPlace = std::map<std::pair<int64_t, int64_t>, Bookmark>;

  mutable std::mutex mutex_;
  ByPlace newer_;
  ByPlace older_;
};

}  // namespace feedline
