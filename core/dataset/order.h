// Which sample of a data set stands at each position of each epoch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "op/args.h"

namespace feedline {

constexpr int64_t kMostRanks = 1 << 20;

// One of `count` ranks.
struct Rank {
  int64_t id;
  int64_t count;
  bool operator==(const Rank&) const = default;
};

// Positions that follow each other.
struct Positions {
  int64_t first = 0;
  int64_t count = 0;

  // One of `parts` that differ in size by at most 1. The larger ones come first.
  Positions part(int64_t number, int64_t parts) const {
    const int64_t larger = count % parts;
    return {first + number * (count / parts) + std::min(number, larger),
            count / parts + (number < larger ? 1 : 0)};
  }
};

// An order keeps no state, so any position costs the same to reach, on any lane, and what is to be
// read next is known in advance. Schedule deals the positions to steps and ranks.
class Order {
 public:
  explicit Order(int64_t size) : size_(size) {}
  virtual ~Order() = default;
  Order(const Order&) = delete;
  Order& operator=(const Order&) = delete;

  // The positions in an epoch, over all ranks.
  int64_t size() const { return size_; }

  // The index in the data set. Stored checkpoints rely on it, so it must never change.
  virtual int64_t index_at(int64_t seed, int64_t epoch, int64_t position) const = 0;

  // An order may have batches of its own. With none, the pipeline's batch size cuts it.
  virtual int64_t num_batches() const { return 0; }
  virtual Positions batch_at(int64_t /*seed*/, int64_t /*epoch*/, int64_t /*batch*/) const {
    return {};
  }

  // Whether several ranks may share one of those batches, when too few are left for all.
  virtual bool may_split_batches() const { return false; }

  // If only one rank's share is known, that rank. The others' shares are taken to be as long.
  virtual std::optional<Rank> owner() const { return std::nullopt; }

  virtual bool depends_on_seed() const = 0;

  // Whether the two give the same indices for the same seed.
  virtual bool same_as(const Order& other) const;

  // What else a position in mid-epoch depends on, in words, such as the number of ranks. A
  // checkpoint from there suits only an order with the same text.
  virtual std::string layout() const { return {}; }

 private:
  int64_t size_;
};

// The order that a reader's arguments, with their defaults, ask for. See op/order_args.h.
std::unique_ptr<const Order> make_order(const Args& args, int64_t data_set_size);

}  // namespace feedline
