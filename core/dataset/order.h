// Which sample of a data set stands at each position of each epoch.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "op/args.h"

namespace feedline {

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
