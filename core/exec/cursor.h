// Where a pipeline is: the step that it begins next, and the seeds and indices that it goes by.
#pragma once

#include <optional>

#include "exec/description.h"

namespace feedline {

// `now`, wherever it is given, is the position of the step that the pipeline delivers next.
class Cursor {
 public:
  struct Length {
    int64_t steps = 0;
    int64_t samples = 0;
  };

  explicit Cursor(const Readers& readers) : schedule_(readers.schedule()) {}

  Schedule& schedule() { return schedule_; }
  const Schedule& schedule() const { return schedule_; }

  // `readers` may be more than they were before.
  void move_to(Position position, const Readers& readers);

  // Moves to an epoch's start, and forgets the indices of the epochs that it leaves or passes.
  void move_to_epoch(int64_t epoch, int64_t epoch_now, const Readers& readers);

  // Returns whether they replace others. Then it has gone back to `now`, and the steps that were
  // begun must be dropped. If it throws, nothing has changed.
  bool set_indices(int64_t epoch, std::shared_ptr<const ListedOrder> order, Position now,
                   const Readers& readers);

  // For a debug pipeline, which is given indices before it knows its readers.
  void check_indices(const Readers& readers, Warnings& warnings) const;

  // Both go by the latest epoch that has indices, if this one has none.
  Length length_of(int64_t epoch);
  OrderMark mark_in(int64_t epoch) const;

  // Throws unless a pipeline with this description, which is complete, can go on from there.
  static void check_suits(const Checkpoint& checkpoint, const Description& description);

  // Takes a checkpoint's position and seeds. The caller has checked that it suits, unless the
  // description is not complete; then `check_restored` does, and `now` is where that goes back to.
  void restore(const Checkpoint& checkpoint, const Description& description, Position now);

  // For when the description has all its nodes. If what was restored does not suit it, it undoes
  // that and throws.
  void check_restored(const Description& description);

  // Of the checkpoint that waits for `check_restored`, if there is one.
  std::optional<Identity> unchecked_identity() const;

 private:
  struct Unchecked {
    Checkpoint checkpoint;
    Position position_before;
  };

  struct KnownLength {
    std::shared_ptr<const Order> order;
    int64_t epoch;
    Length length;
  };

  Schedule schedule_;
  ListedOrders listed_;
  std::optional<OrderMark> awaited_;  // Of a checkpoint in mid-epoch, until it has its indices.
  std::optional<Seeds> restored_seeds_;
  std::optional<Unchecked> unchecked_;
  std::optional<KnownLength> known_length_;  // The latest, which may have been slow to count.
};

}  // namespace feedline
