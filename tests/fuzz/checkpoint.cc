// Checkpoints: an accepted one survives a round trip, and leads only to samples that exist.
#include "exec/checkpoint.h"

#include "target.h"

namespace {

struct InSequence : feedline::Order {
  using Order::Order;
  int64_t index_at(int64_t /*seed*/, int64_t /*epoch*/, int64_t position) const override {
    return position;
  }
  bool depends_on_seed() const override { return false; }
};

}  // namespace

void feedline::check(std::string_view input) {
  Checkpoint checkpoint;
  const auto parse = [&] { checkpoint = checkpoint_from_json(input); };
  if (!accepts({Status::kInvalidArgument, Status::kWrongType}, parse)) return;
  const std::string text = checkpoint_to_json(checkpoint);
  expect(checkpoint_to_json(checkpoint_from_json(text)) == text, "the text is stable");

  const int64_t size = checkpoint.identity.data_set_size;
  std::optional<Share> share;
  if (size > 0) share = Share{std::make_shared<InSequence>(size), 1, 3, 4, LastBatch::kPad};
  Schedule schedule(4, true, share, checkpoint.seeds);
  schedule.move_to(checkpoint.position);
  for (int step = 0; step < 3; ++step) {
    for (const int64_t position : schedule.next(std::nullopt).samples) {
      expect(position >= 0 && (size == 0 || position < size), "positions are in the data set");
    }
  }
}
