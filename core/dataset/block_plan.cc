#include "dataset/block_plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dataset/permutation.h"
#include "op/random.h"

namespace feedline {
namespace {

using Wide = __int128;

// value * numerator / denominator, rounded down.
int64_t scaled(int64_t value, int64_t numerator, int64_t denominator) {
  return static_cast<int64_t>(Wide{value} * numerator / denominator);
}

// If `count` things are dealt out in turn, how many go to the ranks before this one.
int64_t dealt_before(int64_t count, int64_t rank, int64_t num_ranks) {
  return count / num_ranks * rank + std::min(count % num_ranks, rank);
}

template <class Item>
void shuffle(std::vector<Item>& items, Random random) {
  for (int64_t i = std::ssize(items) - 1; i > 0; --i) {
    std::swap(items[i], items[random.below(i + 1)]);
  }
}

// A set's blocks, in the order of one pass through it.
std::vector<int64_t> blocks_in_pass(const Blocks& blocks, int64_t set, int64_t pass,
                                    const PlanKey& key) {
  std::vector<int64_t> order(blocks.set_starts[set + 1] - blocks.set_starts[set]);
  std::iota(order.begin(), order.end(), blocks.set_starts[set]);
  if (key.shuffles) shuffle(order, Random(random_key(key.seed, kShuffleOrdinal, pass), set));
  return order;
}

// `count` samples, from `first` on, of the endless line that a set's passes make.
std::vector<Slice> pieces_of_line(const Blocks& blocks, int64_t set, Wide first, int64_t count,
                                  const PlanKey& key) {
  std::vector<Slice> pieces;
  if (count == 0) return pieces;
  const int64_t set_size =
      blocks.starts[blocks.set_starts[set + 1]] - blocks.starts[blocks.set_starts[set]];
  auto passed_over = static_cast<int64_t>(first % set_size);
  for (Wide pass = first / set_size; count > 0; ++pass) {
    for (const int64_t block : blocks_in_pass(blocks, set, static_cast<int64_t>(pass), key)) {
      const int64_t before = std::min(passed_over, blocks.count_in(block));
      const int64_t taken = std::min(blocks.count_in(block) - before, count);
      if (taken > 0) pieces.push_back({block, before, taken});
      passed_over -= before;
      count -= taken;
    }
  }
  if (key.shuffles && key.sticks) {
    shuffle(pieces, Random(random_key(key.seed, kShuffleOrdinal, key.epoch), ~key.rank));
  }
  // To reach the middle of a block may mean to read up to there. The first batch need not wait.
  if (key.shuffles && pieces[0].first > 0) std::ranges::rotate(pieces, pieces.begin() + 1);
  return pieces;
}

}  // namespace

Stretch::Stretch(std::vector<Slice> pieces, int64_t window, int64_t interleave, bool shuffles,
                 uint64_t key)
    : pieces_(std::move(pieces)), shuffles_(shuffles), key_(key) {
  for (const Slice& piece : pieces_) piece_starts_.push_back(size() + piece.count);
  const std::vector<int64_t> bounds =
      shuffles ? gather(window, std::max<int64_t>(interleave, 1)) : gather(0, 1);
  int64_t windows = 0;
  for (size_t k = 0; k < bounds.size(); ++k) {
    groups_.push_back({piece_starts_[bounds[k]], bounds[k], windows});
    if (k + 1 == bounds.size()) break;
    const int64_t samples = piece_starts_[bounds[k + 1]] - piece_starts_[bounds[k]];
    windows += interleave == 0 ? 1 : div_up(samples, window);
  }
}

// Each group's first piece, and then the number of pieces.
std::vector<int64_t> Stretch::gather(int64_t window, int64_t least_pieces) const {
  const auto may_be_group = [&](int64_t first, int64_t end) {
    return end - first <= least_pieces || piece_starts_[end] - piece_starts_[first] <= window;
  };
  const int64_t count = std::ssize(pieces_);
  std::vector<int64_t> bounds = {0};
  for (int64_t end = 1; end <= count; ++end) {
    if (end == count || !may_be_group(bounds.back(), end + 1)) bounds.push_back(end);
  }
  // A small last group would be shuffled badly, so it shares with the one before.
  if (bounds.size() > 2) {
    const int64_t before = bounds[bounds.size() - 3];
    int64_t& last = bounds[bounds.size() - 2];
    while (count - last + 1 < last - before && may_be_group(last - 1, count)) --last;
  }
  return bounds;
}

int64_t Stretch::group_of(int64_t window) const {
  return std::ranges::upper_bound(groups_, window, {}, &Group::first_window) - groups_.begin() - 1;
}

Slice Stretch::slice_of(int64_t group, int64_t piece, int64_t window) const {
  const int64_t windows = groups_[group + 1].first_window - groups_[group].first_window;
  const int64_t number = window - groups_[group].first_window;
  const Slice& whole = pieces_[piece];
  const int64_t first = scaled(whole.count, number, windows);
  return {whole.block, whole.first + first, scaled(whole.count, number + 1, windows) - first};
}

std::vector<Slice> Stretch::slices_of(int64_t window) const {
  const int64_t group = group_of(window);
  std::vector<Slice> slices;
  for (int64_t k = groups_[group].first_piece; k < groups_[group + 1].first_piece; ++k) {
    slices.push_back(slice_of(group, k, window));
  }
  return slices;
}

int64_t Stretch::start_of(int64_t window) const {
  const int64_t group = group_of(window);
  const int64_t number = window - groups_[group].first_window;
  int64_t start = groups_[group].start;
  if (number == 0) return start;
  const int64_t windows = groups_[group + 1].first_window - groups_[group].first_window;
  for (int64_t k = groups_[group].first_piece; k < groups_[group + 1].first_piece; ++k) {
    start += scaled(pieces_[k].count, number, windows);
  }
  return start;
}

// Slices are rounded down, so a window starts no later than it would if all were of one size.
int64_t Stretch::window_at(int64_t offset) const {
  const auto next = std::ranges::upper_bound(groups_, offset, {}, &Group::start);
  const Group& group = next[-1];
  int64_t window =
      group.first_window + scaled(offset - group.start, next->first_window - group.first_window,
                                  next->start - group.start);
  while (start_of(window + 1) <= offset) ++window;
  return window;
}

Stretch::Place Stretch::place_of(int64_t offset) const {
  const int64_t window = window_at(offset);
  const int64_t start = start_of(window);
  int64_t row = offset - start;
  if (shuffles_) {
    const uint64_t key = philox(key_, {static_cast<uint64_t>(window), 0}).low;
    row = permuted(key, start_of(window + 1) - start, row);
  }
  const int64_t group = group_of(window);
  const int64_t first_piece = groups_[group].first_piece;
  int64_t piece = first_piece;
  if (groups_[group + 1].first_window - groups_[group].first_window == 1) {
    // Only such a group can have thousands of pieces.
    piece = std::ranges::upper_bound(piece_starts_, start + row) - piece_starts_.begin() - 1;
    row -= piece_starts_[piece] - start;
  }
  for (;; ++piece) {
    const Slice slice = slice_of(group, piece, window);
    if (row < slice.count)
      return {window, piece - first_piece, row, slice.block, slice.first + row};
    row -= slice.count;
  }
}

// The sets' parts of the epoch lie end to end and are dealt out in turn, which says how many
// samples of each set a rank has. It then takes as many in one stretch.
BlockPlan::BlockPlan(const Blocks& blocks, const PlanKey& key) {
  const std::vector<double>& proportions = blocks.proportions;
  const double sum = std::accumulate(proportions.begin(), proportions.end(), 0.0);
  const uint64_t epoch_key = random_key(key.seed, kShuffleOrdinal, key.epoch);
  double running_sum = 0;
  int64_t begin = 0;
  for (int64_t set = 0; set < std::ssize(proportions); ++set) {
    running_sum += proportions[set];
    const int64_t end = std::llround(running_sum / sum * static_cast<double>(blocks.size()));
    const auto before = [&](int64_t rank) {
      return dealt_before(end, rank, key.num_ranks) - dealt_before(begin, rank, key.num_ranks);
    };
    const int64_t count = before(key.rank + 1) - before(key.rank);
    const Wide first = Wide{key.sticks ? 0 : key.epoch} * (end - begin) + before(key.rank);
    const int64_t window = std::max<int64_t>(scaled(blocks.window, end - begin, blocks.size()), 1);
    const Bits128 counter = {~static_cast<uint64_t>(set), static_cast<uint64_t>(key.rank)};
    sets_.emplace_back(pieces_of_line(blocks, set, first, count, key), window, blocks.interleave,
                       key.shuffles, philox(epoch_key, counter).low);
    size_ += count;
    begin = end;
  }
}

BlockPlan::Place BlockPlan::place_of(int64_t offset) const {
  int64_t left = size_;  // In this set and the later ones, among which `offset` counts.
  for (int64_t set = 0;; ++set) {
    const int64_t size = sets_[set].size();
    const int64_t taken = scaled(offset, size, left);
    if (scaled(offset + 1, size, left) > taken) return {set, sets_[set].place_of(taken)};
    offset -= taken;
    left -= size;
  }
}

std::vector<int64_t> BlockPlan::offsets_in_sets(int64_t offset) const {
  std::vector<int64_t> offsets;
  int64_t left = size_;
  for (const Stretch& set : sets_) {
    offsets.push_back(left == 0 ? 0 : scaled(offset, set.size(), left));
    offset -= offsets.back();
    left -= set.size();
  }
  return offsets;
}

}  // namespace feedline
