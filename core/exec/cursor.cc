#include "exec/cursor.h"

#include <utility>

#include "base/error.h"

namespace feedline {

void Cursor::move_to(Position position, const Readers& readers) {
  schedule_ = readers.schedule(restored_seeds_);
  schedule_.move_to(position);
}

void Cursor::restore(const Checkpoint& checkpoint, const Description& description, Position now) {
  if (!description.complete) {
    unchecked_ = {checkpoint.identity, unchecked_ ? unchecked_->position_before : now};
  }
  restored_seeds_ = checkpoint.seeds;
  move_to(checkpoint.position, description.readers);
}

void Cursor::check_restored(const Description& description) {
  const std::optional<Unchecked> restored = std::exchange(unchecked_, std::nullopt);
  if (!restored) return;
  try {
    check_identity(restored->identity, description.identity());
  } catch (const Error&) {
    restored_seeds_.reset();
    move_to(restored->position_before, description.readers);
    throw;
  }
}

std::optional<Identity> Cursor::unchecked_identity() const {
  return unchecked_ ? std::optional(unchecked_->identity) : std::nullopt;
}

}  // namespace feedline
