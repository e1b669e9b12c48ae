#include "dataset/block_source.h"

#include <algorithm>

#include "dataset/storage_wait.h"
#include "device/thread_pool.h"
#include "op/run_context.h"

namespace feedline {
namespace {

// Reading a block may mostly wait for the network, so few cores do not mean few threads.
constexpr int kLeastThreads = 16;

constexpr size_t kMostBlocksNamed = 100;  // For each topic of the warnings.

constexpr int64_t kMostReadsUnwarned = 3;  // For each sample that is used.

IoOptions io_options(const RunContext& context) {
  return {.threads = std::max(context.pool().size(), kLeastThreads),
          .cancelled = context.work().cancelled(),
          .on_start = context.pool().on_start()};
}

}  // namespace

BlockSource::BlockSource(Blocks blocks, std::shared_ptr<const Store> store, OpenBlock open,
                         CopyRows copy)
    : blocks_(std::make_shared<Blocks>(std::move(blocks))),
      store_(std::move(store)),
      open_(std::move(open)),
      cache_(store_, open_) {
  if (!copy || size() <= blocks_->window) return;
  gatherer_ = std::make_unique<SampleGatherer>(blocks_, store_, open_, std::move(copy));
}

std::unique_ptr<const BlockOrder> BlockSource::make_order(const Args& args) const {
  const bool shuffles = args.flag("random_shuffle") || args.flag("shuffle_after_epoch");
  const bool sticks = args.flag("stick_to_shard") && args.integer("num_shards") > 1;
  require(!sticks || blocks_->proportions.size() == 1,
          "argument 'stick_to_shard' does not go with 'proportions', under which each epoch has "
          "other samples");
  return std::make_unique<BlockOrder>(blocks_, shuffles, sticks, args.integer("shard_id"),
                                      args.integer("num_shards"));
}

void BlockSource::read_step(RunContext& context, const BlockOrder& order, const Step& step,
                            std::span<const int64_t> indices) const {
  if (indices.empty()) return deliver(context, {}, {});
  if (has_other_order_) return read(context, indices);
  const int64_t seed = step.seeds.shuffle;
  const int64_t epoch = step.position.epoch;
  const int64_t rank = step.samples[0] % order.num_ranks();
  BlockCache::Request request = {order, seed, epoch, rank};
  std::shared_ptr<const BlockPlan> plan = order.plan(seed, epoch, rank);
  std::vector<int64_t> offsets;
  std::vector<BlockPlan::Place> places;
  std::vector<int64_t> own_indices;
  const auto add = [&](int64_t offset) {
    offsets.push_back(offset);
    const Stretch::Place& place = places.emplace_back(plan->place_of(offset)).in_set;
    own_indices.push_back(blocks_->starts[place.block] + place.in_block);
  };
  for (const int64_t position : step.samples) {
    if (position >= size() || position % order.num_ranks() != rank) return read(context, indices);
    add(position / order.num_ranks());
  }
  if (!std::ranges::equal(own_indices, indices)) return read(context, indices);

  // Any sample will do for padding, and the one that the step names is in another rank's blocks.
  if (step.only_padding && order.rank() < size()) {
    request.rank = order.rank();
    plan = order.plan(seed, epoch, request.rank);
    offsets = own_indices = {};
    places = {};
    while (offsets.size() < indices.size()) add(plan->size() - 1);
  }
  request.offsets = offsets;
  request.places = places;
  std::vector<BlockRow> rows;
  {
    const StorageWait wait(*store_, context);
    rows = cache_.take(request, io_options(context));
  }
  deliver(context, own_indices, rows);
}

bool BlockSource::prepare_other_order() const {
  has_other_order_ = true;
  return gatherer_ || size() <= blocks_->window;
}

int64_t BlockSource::samples_ahead() const {
  return gatherer_ && has_other_order_ ? blocks_->window : 0;
}

void BlockSource::expect(std::span<const int64_t> indices, bool starts_over) const {
  if (gatherer_) gatherer_->expect(indices, starts_over);
}

void BlockSource::gather(RunContext& context, std::span<const int64_t> indices) const {
  std::vector<BlockRow> rows;
  {
    const StorageWait wait(*store_, context);
    rows = gatherer_->take(indices, io_options(context));
  }
  if (const int64_t reads = gatherer_->reads_per_sample(); reads > kMostReadsUnwarned) {
    context.warn(
        "reads again",
        cat("in this order about ", reads,
            " rows are read for each one that is used, as a row group is read whole. A "
            "'shuffle_window' above ",
            blocks_->window,
            " lessens that, and so do smaller row groups. The reader's own random_shuffle, "
            "or a datasets.Dataset as 'table', reads each row once"));
  }
  deliver(context, indices, rows);
}

void BlockSource::read(RunContext& context, std::span<const int64_t> indices) const {
  if (gatherer_) return gather(context, indices);
  require(size() <= blocks_->window, "its ", size(),
          " samples are read in blocks, in an order of their own. A sampler, weights, buckets and "
          "independent=true need them all in memory, which shuffle_window=",
          size(), " allows");
  std::vector<int64_t> missing;
  std::unique_lock lock(mutex_);
  for (const int64_t index : indices) {
    const int64_t block = blocks_->block_of(index);
    if (!whole_blocks_.contains(block) && std::ranges::count(missing, block) == 0) {
      missing.push_back(block);
    }
  }
  lock.unlock();

  const StorageWait wait(*store_, context);
  const auto loaded = std::make_shared<std::vector<std::shared_ptr<const Rows>>>(missing.size());
  const Failures failures = store_->run(
      std::ssize(missing),
      [loaded, missing, blocks = blocks_, open = open_](const FileSystem& files, int64_t k) {
        Track track;
        (*loaded)[k] =
            read_slice(files, open, {missing[k], 0, blocks->count_in(missing[k])}, track);
      },
      io_options(context));
  for (const std::optional<Error>& failure : failures) {
    if (failure) throw Error(*failure);
  }

  std::vector<BlockRow> rows;
  lock.lock();
  for (size_t k = 0; k < missing.size(); ++k) whole_blocks_.emplace(missing[k], (*loaded)[k]);
  for (const int64_t index : indices) {
    const int64_t block = blocks_->block_of(index);
    rows.push_back({whole_blocks_.at(block), index - blocks_->starts[block]});
  }
  lock.unlock();
  deliver(context, indices, rows);
}

void BlockSource::deliver(RunContext& context, std::span<const int64_t> indices,
                          std::span<const BlockRow> rows) const {
  const auto origins = std::make_shared<std::vector<Origin>>();
  origins->reserve(rows.size());
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    const Rows& all = *rows[i].rows;
    const int64_t block = blocks_->block_of(indices[i]);
    for (const auto& [topic, text] : all.warnings) warn(context, topic, block, text);
    const bool is_lost = all.damage && rows[i].row >= all.sound;
    origins->push_back(
        {is_lost ? name_of(indices[i]) : name_of_row(indices[i], rows[i]), indices[i]});
    if (!is_lost || context.failed(i)) continue;
    context.fail_sample(i, *all.damage);
    warn(context, "cannot be read to their end", block,
         cat("cannot be read to its end, which makes bad samples of the rest: ",
             all.damage->what()));
  }
  make_outputs(context, indices, rows);
  for (Batch& output : context.outputs()) output.origins = origins;
}

void BlockSource::warn(const RunContext& context, const std::string& topic, int64_t block,
                       const std::string& text) const {
  const std::scoped_lock lock(mutex_);
  std::set<int64_t>& named = warned_of_[topic];
  if (named.contains(block)) return;
  if (named.size() == kMostBlocksNamed) {
    return context.warn(topic, cat("more than ", kMostBlocksNamed, " blocks ", topic,
                                   "; the others are not named"));
  }
  context.warn(cat(topic, block), cat(name_of_block(block), ' ', text));
  named.insert(block);
}

}  // namespace feedline
