#include "dataset/readers.h"

#include <algorithm>

#include "base/error.h"
#include "base/fingerprint.h"
#include "base/host_device.h"
#include "base/warnings.h"
#include "dataset/block_bucket_order.h"
#include "dataset/block_source.h"
#include "dataset/bucket_order.h"

namespace feedline {
namespace {

void check_has_steps(const Share& share) {
  if (share.steps() > 0) return;
  const int64_t batches = share.order->num_batches();
  require(batches == 0, "last_batch=drop leaves nothing: ", batches,
          " batches are too few for one on each of ", share.num_ranks, " shards");
  fail(Status::kInvalidArgument, "last_batch=drop leaves nothing: ", share.order->size(),
       " samples do not fill a batch of ", share.batch_size, " on each of ", share.num_ranks,
       " shards");
}

std::shared_ptr<const Order> order_of_buckets(std::unique_ptr<const BucketOrder> buckets,
                                              const Source& source, int64_t num_ranks) {
  const auto* in_blocks = dynamic_cast<const BlockSource*>(&source);
  if (in_blocks == nullptr || source.size() <= in_blocks->blocks().window) return buckets;
  return std::make_shared<BlockBucketOrder>(std::move(buckets), in_blocks->blocks(), num_ranks);
}

Bookmarks* bookmarks_of(const Reader& reader) {
  const auto* source = dynamic_cast<const BlockSource*>(&reader.source());
  return source != nullptr ? source->bookmarks() : nullptr;
}

}  // namespace

void Readers::add(std::shared_ptr<const Reader> reader) {
  if (reader->is_independent()) return independent_.push_back(std::move(reader));
  const Share own = reader->share(batch_size_, last_batch_);
  if (const Reader* other = first()) {
    require(reader->source().size() == other->source().size(), reader->label(), ": it has ",
            reader->source().size(), " samples, but ", other->label(), " has ",
            other->source().size(), "; a reader with independent=true may have any number");
    require(reader->same_order(*other, seed_), reader->label(),
            ": it shuffles, weights or shards differently from ", other->label(),
            ", but the readers of a pipeline share one order");
  }
  require(!reader->pads() || last_batch_ != LastBatch::kDrop, reader->label(),
          ": pad_last_batch contradicts the pipeline option last_batch=drop");
  require(
      !options_.external || !own.order->depends_on_seed(), reader->label(),
      ": it must not shuffle or have weights, as a sampler or 'external_order' gives the order");
  if (options_.external || options_.bucket_by) {
    const char* option = options_.external ? "a sampler or 'external_order'" : "'bucket_by'";
    try {
      require(!reader->sticks_to_shard(), "'stick_to_shard' does not go with ", option,
              ", which decides what each shard gets");
      reader->check_any_order(option);
    } catch (const Error& error) {
      throw error.within(reader->label());
    }
  } else {
    check_has_steps(own);
  }
  if (options_.bucket_by && !buckets_) make_buckets(*reader);
  if (reader->pads()) last_batch_ = LastBatch::kPad;
  readers_.push_back(std::move(reader));
}

// It makes none if the reader has no columns, as another may have them.
void Readers::make_buckets(const Reader& reader) {
  const Source& source = reader.source();
  const double limit = options_.max_batch_length;
  try {
    require(!reader.is_weighted(), "it does not go with 'weights'");
    const std::vector<double> lengths = source.numbers_in(options_.bucket_by.value_or(""));
    if (lengths.empty()) return;
    const auto bad = std::ranges::find_if(
        lengths, [](double length) { return !std::isfinite(length) || length < 0; });
    if (bad != lengths.end()) {
      fail(Status::kBadData, source.name_of(bad - lengths.begin()), " has ",
           std::isnan(*bad) ? "no value" : cat(*bad), " there, expected a length of 0 or more");
    }
    Share share = reader.share(batch_size_, last_batch_);
    share.order = order_of_buckets(
        std::make_unique<BucketOrder>(lengths, batch_size_, limit, share.order->depends_on_seed()),
        source, share.num_ranks);
    check_has_steps(share);
    buckets_ = share.order;

    const auto longest = std::ranges::max_element(lengths);
    if (*longest <= limit) return;
    bucket_warning_ = cat(reader.label(), ": ",
                          std::ranges::count_if(lengths, [&](double n) { return n > limit; }),
                          " samples are longer than max_batch_length, which is ", limit,
                          ", and each gets a batch to itself; the longest, with ", *longest,
                          ", is ", source.name_of(longest - lengths.begin()));
  } catch (const Error& error) {
    throw error.within(cat("bucket_by='", options_.bucket_by.value_or(""), "'"))
        .within(reader.label());
  }
}

void Readers::check_complete() const {
  require(!options_.external || first() != nullptr,
          "a sampler or 'external_order' needs a reader that is not independent, or an input with "
          "a 'length'");
  require(!options_.bucket_by || buckets_, "bucket_by='", options_.bucket_by.value_or(""),
          "' needs a reader whose data set has columns, as those of readers.table and "
          "readers.nemo_asr have, and that is not independent");
}

void Readers::report_to(Warnings& warnings) const {
  if (bucket_warning_) warnings.add(*bucket_warning_);
}

// A debug pipeline may have indices before it has a reader.
Share Readers::share_of(std::shared_ptr<const Order> order) const {
  Share share = first() != nullptr ? first()->share(batch_size_, last_batch_)
                                   : Share{nullptr, 0, 1, batch_size_, last_batch_};
  if (order) share.order = std::move(order);
  if (const std::optional<Rank> owner = share.order->owner()) {
    share.rank = owner->id;
    share.num_ranks = owner->count;
  }
  return share;
}

void Readers::check_listed(const std::shared_ptr<const ListedOrder>& order,
                           Warnings& warnings) const {
  check_has_steps(share_of(order));
  const Reader* reader = first();
  if (reader == nullptr) return;
  const int64_t size = reader->source().size();
  order->check_indices(size, reader->label());
  const Share shard = share_of(nullptr);
  if (shard.num_ranks == 1) return;
  if (const std::optional<Rank> owner = order->owner()) {
    require(*owner == Rank{shard.rank, shard.num_ranks}, "they are those of rank ", owner->id,
            " of ", owner->count, ", but ", reader->label(), " is shard ", shard.rank, " of ",
            shard.num_ranks, "; it needs no 'shard_id' or 'num_shards'");
  } else if (order->size() >= size / shard.num_ranks &&
             order->size() <= div_up(size, shard.num_ranks)) {
    warnings.add("divided twice",
                 cat("the epoch's ", order->size(), " indices are divided among the ",
                     shard.num_ranks, " shards of ", reader->label(),
                     ", but look like one rank's share already; if they are, give them a 'rank'"));
  }
}

uint64_t Readers::fingerprint() const {
  Fingerprint hash;
  for (const auto& reader : readers_) hash.add(static_cast<int64_t>(reader->fingerprint()));
  return hash.value();
}

std::vector<Bookmark> Readers::bookmarks_at(Position position, Seeds seeds) const {
  std::vector<Bookmark> all;
  for (int64_t i = 0; i < std::ssize(readers_); ++i) {
    const Bookmarks* known = bookmarks_of(*readers_[i]);
    const Share share = readers_[i]->share(batch_size_, last_batch_);
    const auto* order = dynamic_cast<const BlockOrder*>(share.order.get());
    if (known == nullptr || order == nullptr) continue;
    for (Bookmark one : known->needed_at(*order, seeds.shuffle, position.epoch, position.offset)) {
      one.reader = i;
      all.push_back(one);
    }
  }
  return all;
}

void Readers::add_bookmarks(std::span<const Bookmark> bookmarks) const {
  for (const Bookmark& one : bookmarks) {
    if (one.reader >= std::ssize(readers_)) continue;
    if (Bookmarks* known = bookmarks_of(*readers_[one.reader])) known->add(one);
  }
}

Schedule Readers::schedule(std::optional<Seeds> seeds, const ListedOrders& listed) const {
  if (!seeds) seeds = {seed_, readers_.empty() ? 0 : first()->seed_for(seed_)};
  const bool pad = last_batch_ == LastBatch::kPad;
  if (options_.external) {
    Schedule::SharesByEpoch shares;
    for (const auto& [epoch, order] : listed) shares.emplace(epoch, share_of(order));
    return {batch_size_, pad, std::move(shares), *seeds};
  }
  std::optional<Share> share;
  if (!readers_.empty()) share = share_of(buckets_);
  return {batch_size_, pad, std::move(share), *seeds};
}

}  // namespace feedline
