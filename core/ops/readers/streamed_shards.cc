#include "ops/readers/streamed_shards.h"

#include <algorithm>

#include "base/host_device.h"
#include "op/run_context.h"
#include "ops/readers/shard_counts.h"
#include "ops/readers/shard_damage.h"

namespace feedline {
namespace {

constexpr int64_t kDefaultInterleave = 16;

// So many shards are read through without being asked to, for their counts or a remote index.
constexpr int64_t kMostShardsCounted = 32;

// Where the samples' sizes are known, a window is by default of about this size.
constexpr int64_t kWindowBytes = 256 << 20;
constexpr int64_t kBookkeepingBytes = 200;  // For each sample.
constexpr int64_t kLeastWindow = 256;

Blocks blocks_of(const Args& args, std::span<const int64_t> counts, std::vector<int64_t> set_starts,
                 int64_t default_window) {
  Blocks blocks(counts);
  if (blocks.size() == 0) fail(Status::kNotFound, "the shards have no samples");
  blocks.window = default_window;
  blocks.interleave = args.has("interleave") ? args.integer("interleave") : kDefaultInterleave;
  blocks.set_starts = std::move(set_starts);
  blocks.take_args(args);
  return blocks;
}

std::unique_ptr<SampleStream> open_shard(const FileSystem& files, const Paths& paths, int64_t i,
                                         int64_t at_once, const OpenStream& open) {
  return open(std::make_unique<ByteStream>(files.open(paths.absolute(i)),
                                           requests_for(paths.is_remote(i), at_once)));
}

std::vector<std::optional<int64_t>> given_counts(const Args& args, const Store& store,
                                                 const Paths& paths) {
  if (!args.has("samples_per_shard")) {
    return counts_from_metadata(store, paths,
                                args.has("sizes_file") ? args.string("sizes_file") : "");
  }
  const Value::Ints& given = args.integers("samples_per_shard");
  if (given.size() == 1) return std::vector<std::optional<int64_t>>(paths.size(), given[0]);
  require(std::ssize(given) == paths.size(), "argument 'samples_per_shard' has ", given.size(),
          " values, expected one, or one for each of the ", paths.size(), " shards");
  return {given.begin(), given.end()};
}

// A wrong path or wrong credentials hide the metadata too.
void require_readable(const Store& store, const Paths& paths, int64_t shard) {
  try {
    store.call([path = paths.absolute(shard)](auto& files) { return files.size_of(path); });
  } catch (const Error& error) {
    throw error.within(cat("the shard '", paths.as_given(shard), "'"));
  }
}

// Fills in the counts that are missing. That of a damaged shard is of its samples up to there.
void count_by_reading(const Store& store, const std::shared_ptr<const Paths>& paths,
                      const OpenStream& open, const std::vector<int64_t>& shards,
                      std::vector<int64_t>& counts, ShardDamage& damage) {
  const auto found = std::make_shared<std::vector<int64_t>>(shards.size());
  const Failures failures = store.run_once(
      std::ssize(shards),
      [found, paths, open, shards](const FileSystem& files, int64_t k) {
        const auto stream = open_shard(files, *paths, shards[k], std::ssize(shards), open);
        for (Rows ignored; stream->next(nullptr, ignored);) ++(*found)[k];
      },
      static_cast<int>(shards.size()));
  for (size_t k = 0; k < shards.size(); ++k) {
    counts[shards[k]] = (*found)[k];
    if (!failures[k]) continue;
    const std::string path = paths->as_given(shards[k]);
    if (failures[k]->fault() != Fault::kBadSample) {
      throw failures[k]->within(cat("the shard '", path, "'"));
    }
    damage.add(path, *failures[k], (*found)[k]);
  }
}

const StreamedSample& sample_in(const BlockRow& row) {
  return static_cast<const SampleRows&>(*row.rows).samples[row.row];
}

}  // namespace

std::vector<ArgSpec> streaming_args() {
  std::vector<ArgSpec> specs = {
      {.name = "stream",
       .type = ArgType::kBool,
       .doc = "Make no index, and read the shards from front to back, several at a time. Their "
              "counts come from the set's metadata. For more than 32 remote shards it must be "
              "given, as true or false."},
      {.name = "sizes_file",
       .type = ArgType::kString,
       .doc = "For `stream`: a JSON file with each shard's count, if it is not beside them under a "
              "usual name.",
       .is_path = true},
      {.name = "samples_per_shard",
       .type = ArgType::kInt,
       .doc = "For `stream`, in place of metadata: one count for all shards, or one for each.",
       .max_count = kAnyCount,
       .min = 0},
      {.name = "interleave",
       .type = ArgType::kInt,
       .doc = "For streamed, gzipped or mixed shards: how many are shuffled together. By default "
              "16.",
       .min = 1,
       .max = 512},
  };
  std::ranges::copy(block_args(), std::back_inserter(specs));
  return specs;
}

bool is_streamed(const Args& args) { return args.has("stream") && args.flag("stream"); }

void check_streaming_args(const GivenArgs& given) {
  given.at_most_one_of({"sizes_file", "samples_per_shard"});
  if (is_streamed(given.values)) return;
  for (const char* name : {"sizes_file", "samples_per_shard"}) {
    given.warn_if_given(name, "without 'stream'");
  }
}

StreamedSet open_streamed(const Args& args, std::shared_ptr<const Store> store, Expanded shards,
                          const OpenStream& open) {
  const auto paths = std::make_shared<const Paths>(std::move(shards.paths));
  std::vector<int64_t> counts;
  std::vector<int64_t> unknown;
  for (const std::optional<int64_t> count : given_counts(args, *store, *paths)) {
    if (!count) unknown.push_back(std::ssize(counts));
    counts.push_back(count.value_or(0));
  }
  ShardDamage damage;
  if (!unknown.empty()) {
    const std::string lack = cat("found no count for ", counted(std::ssize(unknown), "shard"),
                                 ", such as '", paths->as_given(unknown[0]), "'");
    const char* remedy =
        "; put a sizes.json such as {\"000.tar\": 5000} beside the shards, or give 'sizes_file' or "
        "'samples_per_shard'";
    if (std::ssize(unknown) > kMostShardsCounted) {
      require_readable(*store, *paths, unknown[0]);
      fail(Status::kNotFound, lack, remedy);
    }
    count_by_reading(*store, paths, open, unknown, counts, damage);
    if (damage.first && std::ranges::max(counts) == 0) throw Error(*damage.first);
    damage.warnings.push_back(cat(lack, ", and so read through to count", remedy));
  }
  StreamedSet set = {
      .store = std::move(store),
      .paths = paths,
      .blocks = blocks_of(args, counts, std::move(shards.starts), Blocks::kDefaultWindow),
      .warnings = std::move(damage.warnings),
      .damage = std::move(damage.first)};
  set.open = open_by_stream(set, args, open);
  return set;
}

StreamedSet indexed_in_blocks(const Args& args, std::shared_ptr<const Store> store, Expanded shards,
                              std::span<const int64_t> counts, int64_t bytes) {
  int64_t size = 0;
  for (const int64_t count : counts) size += count;
  const int64_t each = bytes / std::max<int64_t>(size, 1) + kBookkeepingBytes;
  const int64_t window = std::min(std::max(kWindowBytes / each, kLeastWindow), size);
  StreamedSet set = {.store = std::move(store),
                     .paths = std::make_shared<const Paths>(std::move(shards.paths)),
                     .blocks = blocks_of(args, counts, std::move(shards.starts), window)};
  const bool shuffles = args.flag("random_shuffle") || args.flag("shuffle_after_epoch");
  if (shuffles && window < size && !args.has("shuffle_window") && !args.has("proportions")) {
    set.warnings.push_back(cat("compressed shards are read from front to back, so the ", size,
                               " samples are shuffled ", window,
                               " at a time; 'shuffle_window' sets that number"));
  }
  return set;
}

OpenBlock open_by_stream(const StreamedSet& set, const Args& args, OpenStream open) {
  return [paths = set.paths, blocks = std::make_shared<const Blocks>(set.blocks),
          at_once = open_shards(set.blocks, args), bookmarks = set.bookmarks,
          open = std::move(open)](const FileSystem& files, int64_t block) {
    return read_as_block(open_shard(files, *paths, block, at_once, open), block,
                         blocks->count_in(block), bookmarks);
  };
}

int64_t open_shards(const Blocks& blocks, const Args& args) {
  const bool shuffles = args.flag("random_shuffle") || args.flag("shuffle_after_epoch");
  const int64_t of_each_set = shuffles ? blocks.interleave : 1;
  const int64_t of_this_rank = div_up(blocks.num_blocks(), args.integer("num_shards"));
  const int64_t in_a_window = blocks.window / div_up(blocks.size(), blocks.num_blocks());
  return std::min(std::max(of_each_set * std::ssize(blocks.proportions), in_a_window),
                  of_this_rank);
}

void require_worth_indexing(const Args& args, const Paths& paths) {
  require(args.has("stream") || paths.size() <= kMostShardsCounted || !paths.has_remote(),
          "indexing would download all ", paths.size(),
          " shards before the first batch; stream=true starts at once, and stream=false indexes "
          "them all the same");
}

std::vector<std::string> advice_for_indexed(const Args& args, const Paths& paths) {
  std::vector<std::string> advice;
  for (const char* name : {"shuffle_window", "interleave"}) {
    if (!args.has(name)) continue;
    advice.push_back(cat("argument '", name,
                         "' has no effect without 'stream', as plain shards are shuffled as a "
                         "whole"));
  }
  if (!args.has("stream") && paths.has_remote()) {
    advice.emplace_back(
        "remote shards are read by an index, with a request for each sample; stream=true reads "
        "them far faster");
  }
  return advice;
}

StreamedSource::StreamedSource(StreamedSet set)
    : BlockSource(std::move(set.blocks), std::move(set.store), std::move(set.open)),
      paths_(std::move(set.paths)),
      warnings_(std::move(set.warnings)),
      damage_(std::move(set.damage)),
      bookmarks_(std::move(set.bookmarks)) {}

std::string StreamedSource::name_of(int64_t index) const {
  const int64_t shard = blocks().block_of(index);
  return paths_->as_given(shard).append(":").append(std::to_string(index - blocks().starts[shard]));
}

uint64_t StreamedSource::fingerprint() const {
  Fingerprint hash;
  paths_->add_to(hash);
  for (int64_t i = 0; i < blocks().num_blocks(); ++i) hash.add(blocks().count_in(i));
  return hash.value();
}

std::string StreamedSource::name_of_block(int64_t block) const {
  return cat("the shard '", paths_->as_given(block), "'");
}

std::string StreamedSource::name_of_row(int64_t index, const BlockRow& row) const {
  const std::string& key = sample_in(row).key;
  if (key.empty()) return name_of(index);
  return paths_->as_given(blocks().block_of(index)).append(":").append(key);
}

void StreamedSource::make_outputs(RunContext& context, std::span<const int64_t> /*indices*/,
                                  std::span<const BlockRow> rows) const {
  std::vector<const StreamedSample*> samples(rows.size());
  context.for_each_sample([&](int64_t i) {
    const StreamedSample& sample = sample_in(rows[i]);
    if (sample.failure) throw Error(*sample.failure);
    samples[i] = &sample;
  });
  assemble(context, samples);
}

}  // namespace feedline
