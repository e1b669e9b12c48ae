// The shards of a WebDataset data set, indexed as one run of samples.
#pragma once

#include <atomic>
#include <optional>

#include "io/paths.h"
#include "io/store.h"
#include "ops/readers/shard_damage.h"
#include "ops/readers/shard_index.h"

namespace feedline {

// Any number of threads may use it.
class ShardSet {
 public:
  // Refuses a set in which no sample has a wanted member.
  ShardSet(const Store& store, Paths paths, Components wanted);

  const Paths& paths() const { return paths_; }
  std::span<const ShardIndex> shards() const { return shards_; }
  const ShardDamage& damage() const { return damage_; }
  const Components& wanted() const { return wanted_; }
  int64_t size() const { return starts_.back(); }
  std::string name_of(int64_t index) const;
  Extent extent_of(int64_t index, size_t output) const;
  uint64_t fingerprint() const;

  // Sentences about damaged shards, members that are not taken and samples that lack one.
  std::vector<std::string> describe_passed_over() const;

  // For a plain shard: reads each of a sample's components to `destination(output)`. It blocks, so
  // a Store calls it. It fails if the shard no longer has its members where the index says.
  void read(const FileSystem& files, int64_t index,
            const std::function<void*(size_t)>& destination) const;

  // A shard that `read` has found written to, but with its members in their places.
  std::optional<std::string> some_rewritten_shard() const;

 private:
  // The tags of the latest versions of a shard that were indexed again, by how that came out.
  struct Verdicts {
    std::atomic<uint64_t> same = 0;
    std::atomic<uint64_t> different = 0;
  };

  int64_t shard_of(int64_t index) const;
  void require_same_layout(const std::shared_ptr<const File>& file, int64_t shard) const;
  Tally total(Tally ShardIndex::* tally) const;

  Components wanted_;
  Paths paths_;
  std::vector<ShardIndex> shards_;
  ShardDamage damage_;
  std::vector<int64_t> starts_ = {0};  // Each shard's first sample, and then the size.
  mutable std::vector<Verdicts> verdicts_;
  mutable std::atomic<int64_t> rewritten_ = -1;
};

}  // namespace feedline
