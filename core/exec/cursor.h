// Where a pipeline is: the step that it begins next, and the seeds that it goes by.
#pragma once

#include <optional>

#include "exec/description.h"

namespace feedline {

class Cursor {
 public:
  explicit Cursor(const Readers& readers) : schedule_(readers.schedule()) {}

  Schedule& schedule() { return schedule_; }
  const Schedule& schedule() const { return schedule_; }

  // `readers` may be more than they were before.
  void move_to(Position position, const Readers& readers);

  // Takes a checkpoint's position and seeds. The caller has checked its identity, unless the
  // description is not complete; then `check_restored` does, and `now` is where that goes back to.
  void restore(const Checkpoint& checkpoint, const Description& description, Position now);

  // For when the description has all its nodes. If what was restored is of another graph or data
  // set, it undoes that and throws.
  void check_restored(const Description& description);

  // Of the checkpoint that waits for `check_restored`, if there is one.
  std::optional<Identity> unchecked_identity() const;

 private:
  struct Unchecked {
    Identity identity;
    Position position_before;
  };

  Schedule schedule_;
  std::optional<Seeds> restored_seeds_;
  std::optional<Unchecked> unchecked_;
};

}  // namespace feedline
