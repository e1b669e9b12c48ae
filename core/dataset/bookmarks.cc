#include "dataset/bookmarks.h"

#include <iterator>
#include <utility>

namespace feedline {
namespace {

// A window adds one for each open shard. A checkpoint needs those from before all that has been
// read ahead.
constexpr size_t kLeastKept = 8192;

}  // namespace

void Bookmarks::add(const Bookmark& bookmark) {
  const std::scoped_lock lock(mutex_);
  if (newer_.size() == kLeastKept) older_ = std::exchange(newer_, {});
  newer_.insert_or_assign({bookmark.block, bookmark.sample}, bookmark);
}

std::optional<Bookmark> Bookmarks::find(int64_t block, int64_t sample) const {
  const std::scoped_lock lock(mutex_);
  std::optional<Bookmark> best;
  for (const ByPlace* all : {&newer_, &older_}) {
    const auto after = all->upper_bound({block, sample});
    if (after == all->begin()) continue;
    const Bookmark& found = std::prev(after)->second;
    if (found.block == block && (!best || found.sample > best->sample)) best = found;
  }
  return best;
}

std::vector<Bookmark> Bookmarks::needed_at(const BlockOrder& order, int64_t seed, int64_t epoch,
                                           int64_t offset) const {
  std::vector<Bookmark> needed;
  if (offset == 0) return needed;
  const auto plan = order.plan(seed, epoch, order.rank());
  const int64_t own_offset = offset / order.num_ranks();
  if (own_offset >= plan->size()) return needed;
  const std::vector<int64_t> offsets = plan->offsets_in_sets(own_offset);
  for (size_t set = 0; set < offsets.size(); ++set) {
    const Stretch& stretch = plan->sets()[set];
    if (offsets[set] == stretch.size()) continue;
    for (const Slice& slice : stretch.slices_of(stretch.window_at(offsets[set]))) {
      if (const auto found = find(slice.block, slice.first)) needed.push_back(*found);
    }
  }
  return needed;
}

}  // namespace feedline
