// Which positions of the order each step holds, for one rank, from epoch to epoch.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace feedline {

class Order;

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

// One rank's share of an epoch: every `num_ranks`-th position, from `rank` on. Of an order that has
// its own batches, it is every `num_ranks`-th batch.
struct Share {
  std::shared_ptr<const Order> order;
  int64_t rank;
  int64_t num_ranks;
  int64_t batch_size;
  LastBatch last_batch;

  // The steps to the epoch's end, once the ranks have had `dealt` positions, or that many batches
  // if the order has its own. Every rank has the same number.
  int64_t steps(int64_t dealt = 0) const;

  // It goes through the epoch's batches if the order has its own and there are several ranks.
  int64_t samples(int64_t seed, int64_t epoch) const;
};

struct Step {
  Position position;
  Seeds seeds = {};
  std::shared_ptr<const Order> order = nullptr;  // Null without a reader.
  bool last_in_epoch = false;
  std::vector<int64_t> samples = {};  // Their positions in the epoch.
  int64_t first_sample = 0;           // How many of this rank's samples come before them.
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

  using SharesByEpoch = std::map<int64_t, Share>;

  // `share` is empty if there is no reader.
  Schedule(int64_t batch_size, bool pad, std::optional<Share> share, Seeds seeds)
      : batch_size_(batch_size), pad_(pad), share_(std::move(share)), seeds_(seeds) {}

  // For a program that gives each epoch's indices.
  Schedule(int64_t batch_size, bool pad, SharesByEpoch shares, Seeds seeds);

  // Whether it has come to an epoch that the program has given no indices for.
  bool lacks_indices() const { return by_epoch_ && !share_; }

  // Throws kNoData if so.
  void check_has_indices() const;

  // A reader decides the samples and the epochs; without one the feeds do; without those every
  // batch is full and the epoch never ends.
  Step next(std::optional<Fed> fed);

  // Moves on as `next` does.
  void skip(std::optional<Fed> fed);

  Position position() const { return position_; }
  Seeds seeds() const { return seeds_; }

  // The share of an epoch. If its indices have not been given, that of the latest epoch before it
  // that has any. Null if there is none.
  const Share* share_in(int64_t epoch) const;

  // With a reader the step follows from the offset, which other ranks or batches may have reached.
  void move_to(Position position);

 private:
  bool deals_batches() const;
  void begin_epoch(int64_t epoch);
  void pass_batch(int64_t rank);
  void move_to_batch(Position position);
  int64_t end_of_step(std::optional<Fed> fed) const;
  void fill_with_positions(Step& step, std::optional<Fed> fed) const;
  void fill_with_batch(Step& step) const;

  int64_t batch_size_;
  bool pad_;
  std::shared_ptr<const SharesByEpoch> by_epoch_;
  std::optional<Share> share_;  // Of the position's epoch.
  Seeds seeds_;
  Position position_;

  // If the order has its own batches: those that all ranks have had, and this rank's samples.
  int64_t batches_dealt_ = 0;
  int64_t own_samples_ = 0;
};

// Throws for an epoch so large that later ones could overflow.
void check_epoch(int64_t epoch);

}  // namespace feedline
