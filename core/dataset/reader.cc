#include "dataset/reader.h"

#include "base/error.h"
#include "base/warnings.h"
#include "dataset/block_source.h"
#include "dataset/kept_shards_order.h"
#include "op/random.h"

namespace feedline {
namespace {

// Scripts give each rank its own pipeline seed, but the shares only add up if all shuffle alike.
constexpr int64_t kSeedOfShardedShuffle = 0;

// No epoch has this number, so an independent reader shares its key with nothing else.
constexpr int64_t kIndependentSalt = -1;

std::optional<int64_t> own_seed_of(const Args& args) {
  require(!args.has("shuffle_seed") || !args.has("shuffle_after_epoch_seed"),
          "the arguments 'shuffle_seed' and 'shuffle_after_epoch_seed' exclude each other");
  for (const char* name : {"shuffle_seed", "shuffle_after_epoch_seed"}) {
    if (args.has(name)) return args.integer(name);
  }
  const bool shares_order = args.integer("num_shards") > 1 && !args.flag("independent");
  return shares_order ? kSeedOfShardedShuffle : args.own_seed();
}

bool keeps_shards(const Args& args) {
  return args.flag("stick_to_shard") && args.integer("num_shards") > 1;
}

std::unique_ptr<const Order> order_for(const Source& source, const Args& args) {
  const auto* in_blocks = dynamic_cast<const BlockSource*>(&source);
  const bool draws = args.has("weights") || args.flag("independent");
  if (in_blocks != nullptr && !draws) return in_blocks->make_order(args);
  if (!keeps_shards(args)) return make_order(args, source.size());
  const bool shuffles = args.flag("random_shuffle") || args.flag("shuffle_after_epoch");
  return std::make_unique<KeptShardsOrder>(source.size(), args.integer("num_shards"), shuffles);
}

}  // namespace

Reader::Reader(std::unique_ptr<Source> source, const Args& args, std::string label)
    : label_(std::move(label)),
      source_(std::move(source)),
      order_(order_for(*source_, args)),
      rank_(args.integer("shard_id")),
      num_ranks_(args.integer("num_shards")),
      own_seed_(own_seed_of(args)),
      pads_(args.flag("pad_last_batch") && !args.flag("independent")),
      independent_(args.flag("independent")),
      weighted_(args.has("weights")),
      sticks_to_shard_(keeps_shards(args)) {
  require(rank_ < num_ranks_, "argument 'shard_id' is ", rank_,
          ", expected less than num_shards, which is ", num_ranks_);
  if (independent_ || weighted_) check_any_order(independent_ ? "independent=true" : "'weights'");
}

void Reader::check_any_order(std::string_view asked_by) const {
  const auto* in_blocks = dynamic_cast<const BlockSource*>(source_.get());
  if (in_blocks == nullptr) return;
  require(in_blocks->blocks().proportions.size() == 1, asked_by,
          " does not go with 'proportions', as each gives the order of the samples");
  if (in_blocks->prepare_other_order()) return;
  const int64_t size = source_->size();
  const char* in_any_order = label_.starts_with("readers.table")
                                 ? "leave out 'samples_per_shard'"
                                 : "use shards that are not gzipped, with stream=false";
  fail(Status::kInvalidArgument, "its ", size,
       " samples are read in blocks, in an order of their own; ", asked_by,
       " needs them all in memory, which shuffle_window=", size,
       " allows. If they do not fit there, ", in_any_order,
       ". The reader's own random_shuffle, shard_id and num_shards work at any size");
}

Share Reader::share(int64_t batch_size, LastBatch last_batch) const {
  const auto* kept = dynamic_cast<const KeptShardsOrder*>(order_.get());
  return {order_, kept != nullptr ? kept->turn_of(rank_) : rank_, num_ranks_, batch_size,
          last_batch};
}

bool Reader::same_order(const Reader& other, int64_t pipeline_seed) const {
  return rank_ == other.rank_ && num_ranks_ == other.num_ranks_ && order_->same_as(*other.order_) &&
         (!order_->depends_on_seed() || seed_for(pipeline_seed) == other.seed_for(pipeline_seed));
}

// Positions differ between ranks, unless no other reader makes the steps a rank's share.
std::vector<int64_t> Reader::draw_indices(const Step& step, int64_t ordinal) const {
  const uint64_t seed = own_seed_ ? random_key(*own_seed_, kOwnSeedOrdinal, kIndependentSalt)
                                  : random_key(step.seeds.draws, ordinal, kIndependentSalt);
  std::vector<int64_t> indices;
  indices.reserve(step.samples.size());
  for (const int64_t position : step.samples) {
    indices.push_back(order_->index_at(static_cast<int64_t>(seed), step.position.epoch,
                                       step.order ? position : position * num_ranks_ + rank_));
  }
  return indices;
}

std::vector<int64_t> Reader::indices_of(const Step& step, int64_t ordinal) const {
  if (independent_) return draw_indices(step, ordinal);
  std::vector<int64_t> indices;
  indices.reserve(step.samples.size());
  for (const int64_t position : step.samples) {
    indices.push_back(step.order->index_at(step.seeds.shuffle, step.position.epoch, position));
  }
  return indices;
}

void Reader::read(RunContext& context, const Step& step, std::span<const int64_t> indices) const {
  const auto* order = dynamic_cast<const BlockOrder*>(order_.get());
  if (order == nullptr) return source_->read(context, indices);
  static_cast<const BlockSource&>(*source_).read_step(context, *order, step, indices);
}

Origins Reader::origins_of(const Step& step) const {
  auto origins = std::make_shared<std::vector<Origin>>();
  for (const int64_t index : indices_of(step)) origins->push_back({source_->name_of(index), index});
  return origins;
}

void Reader::report_to(Warnings& warnings) const {
  for (const std::string& text : source_->warnings()) warnings.add(label_ + ": " + text);
}

uint64_t Reader::fingerprint() const {
  std::call_once(fingerprinted_, [this] { fingerprint_ = source_->fingerprint(); });
  return fingerprint_;
}

std::shared_ptr<const Reader> open_reader(const Schema& schema, const Args& args,
                                          std::string_view node_name) {
  if (schema.make_source == nullptr) return nullptr;
  const std::string label = node_label(schema, node_name);
  try {
    return detecting_out_of_memory([&] {
      std::unique_ptr<Source> source = schema.make_source(args);
      return source ? std::make_shared<Reader>(std::move(source), args, label) : nullptr;
    });
  } catch (...) {
    throw current_error().within(label);
  }
}

}  // namespace feedline
