#include "dataset/listed_order.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/fingerprint.h"
#include "op/arg_spec.h"

namespace feedline {
namespace {

// Ranks whose batches differ in size do not know each other's. So that they still draw apart, each
// has its positions in a range of its own, of this length.
constexpr int64_t kPositionsOfRank = int64_t{1} << 40;

Args checked_options(const Args& given) {
  const std::vector<ArgSpec> specs = {
      {.name = "batch_sizes", .type = ArgType::kInt, .doc = "", .max_count = kAnyCount, .min = 1},
      {.name = "rank", .type = ArgType::kInt, .doc = "", .min = 0},
      {.name = "num_ranks", .type = ArgType::kInt, .doc = "", .min = 1, .max = kMostRanks}};
  return checked(specs, given);
}

std::optional<Rank> owner_of(const Args& options) {
  require(options.has("rank") == options.has("num_ranks"),
          "give both 'rank' and 'num_ranks', or neither");
  if (!options.has("rank")) return std::nullopt;
  const Rank owner = {options.integer("rank"), options.integer("num_ranks")};
  require(owner.id < owner.count, "'rank' is ", owner.id,
          ", expected less than num_ranks, which is ", owner.count);
  return owner;
}

void check_batch_sizes(const std::vector<int64_t>& sizes, int64_t count, int64_t batch_size) {
  const auto large = std::ranges::find_if(sizes, [&](int64_t size) { return size > batch_size; });
  if (large != sizes.end()) {
    fail(Status::kInvalidArgument, "batch ", large - sizes.begin(), " has ", *large,
         " indices, but the pipeline's batch_size is ", batch_size);
  }
  const int64_t sum = std::reduce(sizes.begin(), sizes.end());
  require(sum == count, "'batch_sizes' adds up to ", sum, ", but there are ", count, " indices");
}

}  // namespace

std::shared_ptr<const ListedOrder> ListedOrder::make(std::vector<int64_t> indices,
                                                     const Args& options, int64_t batch_size) {
  require(!indices.empty(), "there are none, but an epoch needs at least one");
  const Args args = checked_options(options);
  std::vector<int64_t> sizes;
  if (args.has("batch_sizes")) {
    sizes = args.integers("batch_sizes");
    check_batch_sizes(sizes, std::ssize(indices), batch_size);
  }
  return std::make_shared<ListedOrder>(std::move(indices), sizes, owner_of(args));
}

ListedOrder::ListedOrder(std::vector<int64_t> indices, const std::vector<int64_t>& batch_sizes,
                         std::optional<Rank> owner)
    : Order(std::ssize(indices) * (owner ? owner->count : 1)),
      indices_(std::move(indices)),
      owner_(owner),
      lowest_(std::ranges::min(indices_)),
      highest_(std::ranges::max(indices_)) {
  Fingerprint hash;
  for (const int64_t index : indices_) hash.add(index);
  layout_ = cat(indices_.size(), " indices");
  if (!batch_sizes.empty()) {
    batch_starts_ = {0};
    std::partial_sum(batch_sizes.begin(), batch_sizes.end(), std::back_inserter(batch_starts_));
    for (const int64_t size : batch_sizes) hash.add(size);
    layout_ += cat(" in ", batch_sizes.size(), " batches");
  }
  layout_ += cat(", hash ", std::hex, hash.value());
}

int64_t ListedOrder::index_at(int64_t /*seed*/, int64_t /*epoch*/, int64_t position) const {
  return indices_.at(batch_starts_.empty() ? position / num_owners() : position % kPositionsOfRank);
}

bool ListedOrder::same_as(const Order& other) const {
  const auto* listed = dynamic_cast<const ListedOrder*>(&other);
  return listed != nullptr && owner_ == listed->owner_ && indices_ == listed->indices_ &&
         batch_starts_ == listed->batch_starts_;
}

int64_t ListedOrder::num_batches() const {
  return batch_starts_.empty() ? 0 : (std::ssize(batch_starts_) - 1) * num_owners();
}

// The other ranks' batches are taken to be as large as this one's.
Positions ListedOrder::batch_at(int64_t /*seed*/, int64_t /*epoch*/, int64_t batch) const {
  const int64_t own = batch / num_owners();
  return {batch % num_owners() * kPositionsOfRank + batch_starts_[own],
          batch_starts_[own + 1] - batch_starts_[own]};
}

void ListedOrder::check_indices(int64_t data_set_size, const std::string& reader) const {
  if (lowest_ >= 0 && highest_ < data_set_size) return;
  const auto bad = std::ranges::find_if(
      indices_, [&](int64_t index) { return index < 0 || index >= data_set_size; });
  fail(Status::kInvalidArgument, "the index at place ", bad - indices_.begin(), " is ", *bad,
       ", expected 0 to ", data_set_size - 1, ", as ", reader, " has ", data_set_size, " samples");
}

}  // namespace feedline
