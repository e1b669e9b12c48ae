#include "exec/readers.h"

#include "base/error.h"
#include "base/fingerprint.h"

namespace feedline {

Reader::Reader(const Node& node)
    : source_(node.schema->make_source(node.args)),
      sampler_(node.args, source_->size()),
      pads_(node.args.flag("pad_last_batch")) {}

Shard Reader::shard(int64_t batch_size, LastBatch last_batch) const {
  return {sampler_.size(), sampler_.shard_id(), sampler_.num_shards(), batch_size, last_batch};
}

std::vector<int64_t> Reader::indices_of(const Step& step) const {
  std::vector<int64_t> indices;
  indices.reserve(step.samples.size());
  for (const int64_t position : step.samples) {
    indices.push_back(sampler_.index_at(step.seeds.shuffle, step.position.epoch, position));
  }
  return indices;
}

uint64_t Reader::fingerprint() const {
  std::call_once(fingerprinted_, [this] { fingerprint_ = source_->fingerprint(); });
  return fingerprint_;
}

std::shared_ptr<const Reader> open_reader(const Node& node) {
  try {
    return node.schema->make_source != nullptr
               ? blaming_memory([&] { return std::make_shared<Reader>(node); })
               : nullptr;
  } catch (...) {
    throw current_error().within(node.label());
  }
}

void Readers::add(const Node& node, std::shared_ptr<const Reader> reader) {
  const Sampler& sampler = reader->sampler();
  if (!readers_.empty()) {
    const Sampler& first = readers_[0]->sampler();
    require(sampler.size() == first.size(), node.label(), ": it has ", sampler.size(),
            " samples, but ", first_label_, " has ", first.size());
    require(sampler.same_order(first, options_.seed), node.label(),
            ": it shuffles, weights or shards differently from ", first_label_,
            ", but the readers of a pipeline share one order");
  }
  require(!reader->pads() || options_.last_batch != LastBatch::kDrop, node.label(),
          ": pad_last_batch contradicts the pipeline option last_batch=drop");
  require(reader->shard(options_.batch_size, options_.last_batch).steps() > 0,
          "last_batch=drop leaves nothing: ", sampler.size(), " samples do not fill a batch of ",
          options_.batch_size, " on each of ", sampler.num_shards(), " shards");
  if (reader->pads()) options_.last_batch = LastBatch::kPad;
  if (readers_.empty()) first_label_ = node.label();
  readers_.push_back(std::move(reader));
}

std::optional<Shard> Readers::shard() const {
  if (readers_.empty()) return std::nullopt;
  return readers_[0]->shard(options_.batch_size, options_.last_batch);
}

std::span<const std::string> Readers::class_names() const {
  return readers_.empty() ? std::span<const std::string>() : readers_[0]->source().class_names();
}

uint64_t Readers::fingerprint() const {
  Fingerprint hash;
  for (const auto& reader : readers_) hash.add(static_cast<int64_t>(reader->fingerprint()));
  return hash.value();
}

Schedule Readers::schedule(std::optional<Seeds> seeds) const {
  const int64_t shuffle = readers_.empty() ? 0 : readers_[0]->sampler().seed_for(options_.seed);
  return {options_.batch_size, options_.last_batch == LastBatch::kPad, shard(),
          seeds.value_or(Seeds{options_.seed, shuffle})};
}

}  // namespace feedline
