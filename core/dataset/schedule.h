// Which positions of the order each step holds, for one rank, from epoch to epoch.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace feedline {

enum class LastBatch : uint8_t { kPartial, kDrop, kPad };

struct Position {
  int64_t epoch = 0;
  int64_t step = 0;
  int64_t offset = 0;  // The epoch's samples so far, over all ranks.
  bool operator==(const Position&) const = default;
};

// With a position, these are all that a step's samples and draws depend on.
struct Seeds {
  int64_t draws = 0;
  int64_t shuffle = 0;
};

// One rank's share of an epoch: every `num_ranks`-th position, from `rank` on.
struct Share {
  int64_t epoch_size;
  int64_t rank;
  int64_t num_ranks;
  int64_t batch_size;
  LastBatch last_batch;

  // The steps from an offset to the epoch's end. Every rank has the same number.
  int64_t steps(int64_t offset = 0) const;
  int64_t samples() const;
};

struct Step {
  Position position;
  Seeds seeds = {};
  bool last_in_epoch = false;
  std::vector<int64_t> samples = {};  // Their positions in the epoch.
  bool only_padding = false;  // The rank has run out; the one sample is there to be repeated.
  int64_t padded_size = 0;    // The outputs are filled up to this many samples.
};

class Schedule {
 public:
  // What the feeds say about a step.
  struct Fed {
    int64_t size;
    bool last;
  };

  // `share` is empty if there is no reader.
  Schedule(int64_t batch_size, bool pad, const std::optional<Share>& share, Seeds seeds)
      : batch_size_(batch_size), pad_(pad), share_(share), seeds_(seeds) {}

  // A reader decides the samples and the epochs; without one the feeds do; without those every
  // batch is full and the epoch never ends.
  Step next(std::optional<Fed> fed);

  // Moves on as `next` does.
  void skip(std::optional<Fed> fed);

  Position position() const { return position_; }
  Seeds seeds() const { return seeds_; }

  // With a reader the step follows from the offset, which other ranks or batches may have reached.
  void move_to(Position position);

 private:
  int64_t end_of_step(std::optional<Fed> fed) const;
  bool is_last_in_epoch(std::optional<Fed> fed) const;

  int64_t batch_size_;
  bool pad_;
  std::optional<Share> share_;
  Seeds seeds_;
  Position position_;
};

// Throws for an epoch so large that later ones could overflow.
void check_epoch(int64_t epoch);

}  // namespace feedline
