// What the readers of shards have in common when they read in blocks: a block is then a shard.
#pragma once

#include "dataset/block_source.h"
#include "io/byte_stream.h"
#include "io/patterns.h"
#include "op/schema.h"
#include "ops/readers/sample_stream.h"

namespace feedline {

// `stream` and the arguments that go with it, and their check.
std::vector<ArgSpec> streaming_args();
void check_streaming_args(const GivenArgs& given);

bool is_streamed(const Args& args);

// Runs on a store's threads, so it must own all that it touches.
using OpenStream = std::function<std::unique_ptr<SampleStream>(std::unique_ptr<ByteStream>)>;

// A set of shards, ready to be read in blocks.
struct StreamedSet {
  std::shared_ptr<const Store> store;
  std::shared_ptr<const Paths> paths;
  Blocks blocks;
  OpenBlock open;  // Its rows are SampleRows.
  std::vector<std::string> warnings = {};
  std::optional<Error> damage = {};
  std::shared_ptr<Bookmarks> bookmarks = std::make_shared<Bookmarks>();
};

// For `stream=true`. The counts come from the arguments or from metadata.
StreamedSet open_streamed(const Args& args, std::shared_ptr<const Store> store, Expanded shards,
                          const OpenStream& open);

// For a set that has been indexed, but is compressed or mixed. Its samples have `bytes` in all. The
// caller sets `open`.
StreamedSet indexed_in_blocks(const Args& args, std::shared_ptr<const Store> store, Expanded shards,
                              std::span<const int64_t> counts, int64_t bytes);

// Reads each block of the set through a stream.
OpenBlock open_by_stream(const StreamedSet& set, const Args& args, OpenStream open);

// How many shards of the set are being read at once.
int64_t open_shards(const Blocks& blocks, const Args& args);

// To index remote shards is to download them. That is refused for many, unless `stream` is given.
void require_worth_indexing(const Args& args, const Paths& paths);

// The warnings of a set that is read by its index after all.
std::vector<std::string> advice_for_indexed(const Args& args, const Paths& paths);

class StreamedSource : public BlockSource {
 public:
  explicit StreamedSource(StreamedSet set);

  std::string name_of(int64_t index) const override;
  std::span<const std::string> class_names() const override { return {}; }
  std::span<const std::string> warnings() const override { return warnings_; }
  const Error* damage() const override { return damage_ ? &*damage_ : nullptr; }
  uint64_t fingerprint() const override;
  Bookmarks* bookmarks() const override { return bookmarks_.get(); }

 protected:
  // The sample of a slot that has failed is null.
  virtual void assemble(RunContext& context,
                        std::span<const StreamedSample* const> samples) const = 0;

 private:
  std::string name_of_block(int64_t block) const final;
  std::string name_of_row(int64_t index, const BlockRow& row) const final;
  void make_outputs(RunContext& context, std::span<const int64_t> indices,
                    std::span<const BlockRow> rows) const final;

  std::shared_ptr<const Paths> paths_;
  std::vector<std::string> warnings_;
  std::optional<Error> damage_;
  std::shared_ptr<Bookmarks> bookmarks_;
};

}  // namespace feedline
