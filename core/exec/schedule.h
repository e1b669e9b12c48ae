// Which samples each iteration holds, from epoch to epoch.
#pragma once

#include <optional>
#include <vector>

#include "graph/options.h"

namespace feedline {

struct Position {
  int64_t epoch = 0;
  int64_t step = 0;
};

// One rank's share of a data set: every `count`-th position of the epoch, from `id` on.
struct Shard {
  int64_t data_set_size;
  int64_t id;
  int64_t count;
  int64_t batch_size;
  LastBatch last_batch;

  int64_t steps() const;  // The same for every shard.
  int64_t samples() const;
};

struct Step {
  Position position;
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

  Schedule(const Options& options, const std::optional<Shard>& shard);

  // A reader decides the samples and the epochs; without one the feeds do; without those every
  // batch is full and the epoch never ends.
  Step next(std::optional<Fed> fed);

  Position position() const { return position_; }
  void start_epoch(int64_t epoch);

 private:
  Options options_;
  std::optional<Shard> shard_;
  Position position_;
  int64_t offset_ = 0;  // The epoch's samples so far, over all shards.
};

}  // namespace feedline
