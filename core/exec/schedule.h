// Which samples each iteration holds, from epoch to epoch.
#pragma once

#include <optional>
#include <vector>

#include "graph/options.h"

namespace feedline {

struct Position {
  int64_t epoch = 0;
  int64_t step = 0;
  int64_t offset = 0;  // The epoch's samples so far, over all shards.
};

// With a position, all that an iteration's samples and draws depend on.
struct Seeds {
  int64_t draws = 0;
  int64_t shuffle = 0;
};

// One rank's share of a data set: every `count`-th position of the epoch, from `id` on.
struct Shard {
  int64_t data_set_size;
  int64_t id;
  int64_t count;
  int64_t batch_size;
  LastBatch last_batch;

  // From an offset to the epoch's end. The same for every shard.
  int64_t steps(int64_t offset = 0) const;
  int64_t samples() const;
};

struct Step {
  Position position;
  Seeds seeds = {};
  bool last_in_epoch = false;
  std::vector<int64_t> samples = {};  // Their positions in the epoch.
  bool only_padding = false;  // The shard has run out; the one sample is there to be repeated.
  int64_t padded_size = 0;    // Fill the outputs up to this many samples.
};

class Schedule {
 public:
  // What the feeds say about an iteration.
  struct Fed {
    int64_t size;
    bool last;
  };

  Schedule(int64_t batch_size, bool pad, const std::optional<Shard>& shard, Seeds seeds)
      : batch_size_(batch_size), pad_(pad), shard_(shard), seeds_(seeds) {}

  // A reader decides the samples and the epochs; without one the feeds do; without those every
  // batch is full and the epoch never ends.
  Step next(std::optional<Fed> fed);

  Position position() const { return position_; }
  Seeds seeds() const { return seeds_; }

  // With a reader the step follows from the offset, which other shards or batches may have reached.
  void move_to(Position position);

 private:
  int64_t batch_size_;
  bool pad_;
  std::optional<Shard> shard_;
  Seeds seeds_;
  Position position_;
};

// Throws for one that later epochs could overflow.
void check_epoch(int64_t epoch);

}  // namespace feedline
