// readers.webdataset.
#include <algorithm>
#include <cstring>

#include "base/copy_past_cache.h"
#include "dataset/source.h"
#include "ops/readers/read_samples.h"
#include "ops/readers/shard_set.h"
#include "ops/readers/shard_streams.h"
#include "ops/readers/storage.h"
#include "ops/readers/streamed_shards.h"

namespace feedline {
namespace {

Components components_from(const Args& args) {
  const std::string& behavior = args.string("missing_component_behavior");
  Components wanted = {args.strings("ext"), args.flag("case_sensitive_extensions")};
  if (behavior == "skip") wanted.if_missing = IfMissing::kSkip;
  if (behavior == "error") wanted.if_missing = IfMissing::kError;
  return wanted;
}

// The outputs that members' bytes make.
class Outputs {
 public:
  explicit Outputs(const Args& args)
      : extensions_(args.strings("ext")), dtypes_(extensions_.size(), DType::kUint8) {
    for (size_t k = 0; args.has("dtypes") && k < dtypes_.size(); ++k) {
      dtypes_[k] = dtype_from_name(args.strings("dtypes")[k]).value();
    }
  }

  // `bytes_of` takes a sample and an output.
  std::vector<Batch> add_to(RunContext& context,
                            const std::function<int64_t(int64_t, size_t)>& bytes_of) const {
    std::vector<Batch> outputs;
    outputs.reserve(dtypes_.size());
    for (size_t k = 0; k < dtypes_.size(); ++k) {
      outputs.push_back(context.add_output({dtypes_[k], 1},
                                           [&](int64_t i) { return shape_of(bytes_of(i, k), k); }));
    }
    return outputs;
  }

  // A bool that is neither 0 nor 1 is undefined to whoever reads it.
  static void normalize_bools(RunContext& context) {
    for (const Batch& output : context.outputs()) {
      if (output.dtype() != DType::kBool) continue;
      context.for_each_sample_in_parallel([&](int64_t i) {
        for (uint8_t& byte : std::span(output.data<uint8_t>(i), output.bytes(i))) {
          byte = byte != 0 ? 1 : 0;
        }
      });
    }
  }

 private:
  Shape shape_of(int64_t bytes, size_t output) const {
    const DType dtype = dtypes_[output];
    if (bytes % size_of(dtype) != 0) {
      fail(Status::kBadData, "its '", extensions_[output], "' has ", bytes,
           " bytes, expected a multiple of ", size_of(dtype), " for ", dtype,
           "; if it is text, decoders.number reads it");
    }
    return {bytes / size_of(dtype)};
  }

  std::vector<std::string> extensions_;
  std::vector<DType> dtypes_;
};

// Plain shards with an index, whose members are read by their offset.
class IndexedShards final : public Source {
 public:
  IndexedShards(const Args& args, std::shared_ptr<const Store> store,
                std::shared_ptr<const ShardSet> shards)
      : store_(std::move(store)),
        shards_(std::move(shards)),
        warnings_(shards_->describe_passed_over()),
        outputs_(args) {
    std::ranges::move(advice_for_indexed(args, shards_->paths()), std::back_inserter(warnings_));
  }

  int64_t size() const override { return shards_->size(); }
  std::string name_of(int64_t index) const override { return shards_->name_of(index); }
  std::span<const std::string> class_names() const override { return {}; }
  std::span<const std::string> warnings() const override { return warnings_; }
  const Error* damage() const override { return shards_->damage().cause(); }
  uint64_t fingerprint() const override { return shards_->fingerprint(); }

  void read(RunContext& context, std::span<const int64_t> indices) const override {
    std::vector<Batch> outputs = outputs_.add_to(
        context, [&](int64_t i, size_t k) { return shards_->extent_of(indices[i], k).size; });
    read_samples(
        *store_, context,
        [shards = shards_, indices = std::vector(indices.begin(), indices.end()),
         outputs = std::move(outputs)](const FileSystem& files, int64_t i) {
          shards->read(files, indices[i], [&](size_t k) { return outputs[k].data(i); });
        },
        [&](int64_t i) {
          int64_t cost = kSystemCallCost;
          for (const Batch& output : context.outputs()) cost += output.bytes(i);
          return cost;
        });
    Outputs::normalize_bools(context);
    if (const std::optional<std::string> shard = shards_->some_rewritten_shard()) {
      context.warn("rewritten",
                   cat("the shard '", *shard,
                       "' was written to after the pipeline was built; its "
                       "members have the same names and places, so their new content is read"));
    }
  }

 private:
  std::shared_ptr<const Store> store_;
  std::shared_ptr<const ShardSet> shards_;
  std::vector<std::string> warnings_;
  Outputs outputs_;
};

// Shards that are read from front to back.
class ShardsInBlocks final : public StreamedSource {
 public:
  ShardsInBlocks(const Args& args, StreamedSet set)
      : StreamedSource(std::move(set)), outputs_(args) {}

 private:
  void assemble(RunContext& context,
                std::span<const StreamedSample* const> samples) const override {
    const std::vector<Batch> outputs = outputs_.add_to(
        context, [&](int64_t i, size_t k) { return std::ssize(samples[i]->parts[k].bytes); });
    context.for_each_sample_in_parallel([&](int64_t i) {
      for (size_t k = 0; k < outputs.size(); ++k) {
        copy_past_cache(samples[i]->parts[k].bytes, outputs[k].data(i));
      }
    });
    Outputs::normalize_bools(context);
  }

  Outputs outputs_;
};

StreamedSet in_blocks(const Args& args, std::shared_ptr<const Store> store, Expanded files,
                      const std::shared_ptr<const ShardSet>& set) {
  std::vector<int64_t> counts;
  int64_t bytes = 0;
  for (const ShardIndex& shard : set->shards()) {
    counts.push_back(shard.keys.size());
    for (const Extent extent : shard.extents) bytes += extent.size;
  }
  StreamedSet blocks = indexed_in_blocks(args, std::move(store), std::move(files), counts, bytes);
  std::ranges::move(set->describe_passed_over(), std::back_inserter(blocks.warnings));
  blocks.damage = set->damage().first;
  blocks.open = [set, at_once = open_shards(blocks.blocks, args)](const FileSystem& system,
                                                                  int64_t i) {
    const auto open = [set, at_once, &system, i] {
      return std::make_unique<ByteStream>(system.open(set->paths().absolute(i)),
                                          requests_for(set->paths().is_remote(i), at_once));
    };
    return read_by_index(open, {set, &set->shards()[i]}, set->wanted().extensions.size());
  };
  return blocks;
}

std::unique_ptr<Source> open_shards_of(const Args& args) {
  const std::shared_ptr<const Store> store(new Store(open_store(args)));
  Expanded files = find_files(*store, args.strings("paths"), {{"*.tar", "*.tar.gz", "*.tgz"}});
  if (is_streamed(args)) {
    const OpenStream open = [wanted = std::make_shared<const Components>(components_from(args))](
                                std::unique_ptr<ByteStream> bytes) {
      return stream_tar(std::move(bytes), wanted);
    };
    return std::make_unique<ShardsInBlocks>(args,
                                            open_streamed(args, store, std::move(files), open));
  }
  require_worth_indexing(args, files.paths);
  const auto set = std::make_shared<const ShardSet>(*store, files.paths, components_from(args));
  if (args.has("proportions") || std::ranges::any_of(set->shards(), &ShardIndex::is_compressed)) {
    return std::make_unique<ShardsInBlocks>(args, in_blocks(args, store, std::move(files), set));
  }
  return std::make_unique<IndexedShards>(args, store, set);
}

void check_arguments(const GivenArgs& given) {
  const Value::Strings& extensions = given.values.strings("ext");
  for (const std::string& choices : extensions) {
    require(cat(';', choices).find(";.") == std::string::npos, "argument 'ext' is '", choices,
            "', expected extensions without their first dot");
  }
  if (!given.has("dtypes")) return;
  const size_t count = given.values.strings("dtypes").size();
  require(count == extensions.size(), "argument 'dtypes' has ", count,
          " values, expected one for each of the ", extensions.size(), " in 'ext'");
}

const Registration kWebDatasetReader(
    Schema(
        "readers.webdataset",
        "Reads samples from tar shards, plain or gzipped. The members whose names are the same up "
        "to the first dot are the components of one sample.")
        .output({.name = "components", .doc = "For each of `ext`, a member's content, of rank 1."})
        .output_for_each("ext")
        .arg({.name = "paths",
              .type = ArgType::kString,
              .doc = "The shards: paths, folders, globs, or brace patterns such as "
                     "`train-{000..127}.tar`. They need no index files.",
              .required = true,
              .max_count = kAnyCount,
              .is_path = true})
        .arg({.name = "ext",
              .type = ArgType::kString,
              .doc = "For each output, what follows the first dot of its member's name. Semicolons "
                     "separate choices, as in `jpg;png`.",
              .required = true,
              .max_count = kAnyCount})
        .arg({.name = "missing_component_behavior",
              .type = ArgType::kString,
              .doc = "For a sample that lacks a component: give an empty one, leave the sample out "
                     "of the data set, or refuse to build the pipeline.",
              .default_value = "empty",
              .choices = {"empty", "skip", "error"}})
        .arg({.name = "dtypes",
              .type = ArgType::kDType,
              .doc = "For each output, what its bytes are taken as. By default uint8. As bool, any "
                     "byte but 0 is true.",
              .max_count = kAnyCount})
        .arg({.name = "case_sensitive_extensions",
              .type = ArgType::kBool,
              .doc = "Whether letter case matters to `ext`.",
              .default_value = true})
        .check(check_arguments)
        .reader(open_shards_of)
        .args(streaming_args())
        .check(check_streaming_args)
        .args(storage_args()));

}  // namespace
}  // namespace feedline
