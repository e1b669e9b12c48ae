// What one rank reads of a data set in blocks during one epoch, and in which order.
//
// The blocks are permuted and laid end to end, and each rank takes one stretch of that line. Its
// pieces of blocks are gathered into groups, a group is cut across all its pieces into windows, and
// each window is permuted. Stored checkpoints rely on every step of this, so none may change.
#pragma once

#include <vector>

#include "dataset/blocks.h"

namespace feedline {

struct PlanKey {
  int64_t seed = 0;
  int64_t epoch = 0;
  int64_t rank = 0;
  int64_t num_ranks = 1;
  bool shuffles = false;
  bool sticks = false;  // The line is the first epoch's, and a rank permutes its own pieces of it.
};

// A rank's samples from one of the sets that are mixed.
class Stretch {
 public:
  struct Place {
    int64_t window;
    int64_t slice;  // Among the window's.
    int64_t row;    // Within that slice.
    int64_t block;
    int64_t in_block;
  };

  // `pieces` are in the order of the line, and none is empty. `key` permutes the windows.
  Stretch(std::vector<Slice> pieces, int64_t window, int64_t interleave, bool shuffles,
          uint64_t key);

  int64_t size() const { return piece_starts_.back(); }
  int64_t num_windows() const { return groups_.back().first_window; }

  Place place_of(int64_t offset) const;
  int64_t window_at(int64_t offset) const;

  // The offset of a window's first sample. It also takes `num_windows()`.
  int64_t start_of(int64_t window) const;

  // The windows of one group have as many slices, and each slice goes on where the one of the
  // window before has ended. Some may be empty.
  int64_t group_of(int64_t window) const;
  std::vector<Slice> slices_of(int64_t window) const;

 private:
  struct Group {
    int64_t start;
    int64_t first_piece;
    int64_t first_window;
  };

  std::vector<int64_t> gather(int64_t window, int64_t least_pieces) const;
  Slice slice_of(int64_t group, int64_t piece, int64_t window) const;

  std::vector<Slice> pieces_;
  std::vector<int64_t> piece_starts_ = {0};
  std::vector<Group> groups_;  // And one more, for the end.
  bool shuffles_;
  uint64_t key_;
};

class BlockPlan {
 public:
  struct Place {
    int64_t set;
    Stretch::Place in_set;
  };

  BlockPlan(const Blocks& blocks, const PlanKey& key);

  int64_t size() const { return size_; }
  const std::vector<Stretch>& sets() const { return sets_; }

  // `offset` counts the rank's own samples. The sets take turns as evenly as their sizes allow.
  Place place_of(int64_t offset) const;

  // How many samples of each set come before that one.
  std::vector<int64_t> offsets_in_sets(int64_t offset) const;

 private:
  std::vector<Stretch> sets_;
  int64_t size_ = 0;
};

}  // namespace feedline
