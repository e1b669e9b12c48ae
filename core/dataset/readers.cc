#include "dataset/readers.h"

#include "base/error.h"
#include "base/fingerprint.h"

namespace feedline {

void Readers::add(std::shared_ptr<const Reader> reader) {
  const Share share = reader->share(batch_size_, last_batch_);
  if (const Reader* other = first()) {
    require(reader->source().size() == other->source().size(), reader->label(), ": it has ",
            reader->source().size(), " samples, but ", other->label(), " has ",
            other->source().size());
    require(reader->same_order(*other, seed_), reader->label(),
            ": it shuffles, weights or shards differently from ", other->label(),
            ", but the readers of a pipeline share one order");
  }
  require(!reader->pads() || last_batch_ != LastBatch::kDrop, reader->label(),
          ": pad_last_batch contradicts the pipeline option last_batch=drop");
  require(share.steps() > 0, "last_batch=drop leaves nothing: ", share.epoch_size,
          " samples do not fill a batch of ", batch_size_, " on each of ", share.num_ranks,
          " shards");
  if (reader->pads()) last_batch_ = LastBatch::kPad;
  readers_.push_back(std::move(reader));
}

std::optional<Share> Readers::share() const {
  if (readers_.empty()) return std::nullopt;
  return first()->share(batch_size_, last_batch_);
}

uint64_t Readers::fingerprint() const {
  Fingerprint hash;
  for (const auto& reader : readers_) hash.add(static_cast<int64_t>(reader->fingerprint()));
  return hash.value();
}

Schedule Readers::schedule(std::optional<Seeds> seeds) const {
  const int64_t shuffle = readers_.empty() ? 0 : first()->seed_for(seed_);
  return {batch_size_, last_batch_ == LastBatch::kPad, share(),
          seeds.value_or(Seeds{seed_, shuffle})};
}

}  // namespace feedline
