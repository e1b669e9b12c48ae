// readers.webdataset.
#include <algorithm>

#include "dataset/source.h"
#include "device/thread_pool.h"
#include "op/run_context.h"
#include "ops/readers/paths.h"
#include "ops/readers/shard_index.h"

namespace feedline {
namespace {

// Indexing mostly waits for the disk or the network, so the number of cores has no say.
constexpr int64_t kIndexingThreads = 8;

Components components_from(const Args& args) {
  const std::string& behavior = args.string("missing_component_behavior");
  Components wanted = {args.strings("ext"), args.flag("case_sensitive_extensions")};
  if (behavior == "skip") wanted.if_missing = IfMissing::kSkip;
  if (behavior == "error") wanted.if_missing = IfMissing::kError;
  return wanted;
}

std::vector<ShardIndex> index_shards(const Paths& paths, const Components& wanted) {
  std::vector<ShardIndex> shards(paths.size());
  std::vector<std::exception_ptr> failures(paths.size());
  ThreadPool(std::min(paths.size(), kIndexingThreads)).run(paths.size(), [&](int64_t i) {
    try {
      shards[i] = index_shard(paths.absolute(i), wanted);
    } catch (...) {
      failures[i] = std::current_exception();
    }
  });
  for (int64_t i = 0; i < paths.size(); ++i) {
    try {
      if (failures[i]) std::rethrow_exception(failures[i]);
    } catch (const Error& error) {
      throw error.within(cat("the shard '", paths.as_given(i), "'"));
    }
  }
  return shards;
}

void require_some_component(const std::vector<ShardIndex>& shards, const Components& wanted) {
  const auto has_one = [](const ShardIndex& shard) {
    return std::ranges::any_of(shard.extents, [](Extent extent) { return bool(extent); });
  };
  if (std::ranges::any_of(shards, has_one)) return;
  fail(Status::kNotFound, "no sample has ", wanted.if_missing == IfMissing::kEmpty ? "any" : "all",
       " of the extensions [", join(wanted.extensions), "]; the first shard has [",
       join(shards[0].extensions_seen), "]");
}

// A bool that is neither 0 nor 1 is undefined to whoever reads it.
void normalize_bools(const Batch& batch, int64_t sample) {
  for (uint8_t& byte : std::span(batch.data<uint8_t>(sample), batch.bytes(sample))) {
    byte = byte != 0 ? 1 : 0;
  }
}

class WebDatasetSource : public Source {
 public:
  explicit WebDatasetSource(const Args& args)
      : wanted_(components_from(args)), dtypes_(wanted_.extensions.size(), DType::kUint8) {
    for (size_t k = 0; args.has("dtypes") && k < dtypes_.size(); ++k) {
      dtypes_[k] = dtype_from_name(args.strings("dtypes")[k]).value();
    }
    for (const std::string& path : args.strings("paths")) paths_.names.push_back(path);
    shards_ = index_shards(paths_, wanted_);
    require_some_component(shards_, wanted_);
    for (const ShardIndex& shard : shards_) starts_.push_back(starts_.back() + shard.keys.size());
  }

  int64_t size() const override { return starts_.back(); }
  std::span<const std::string> class_names() const override { return {}; }

  std::string name_of(int64_t index) const override {
    const int64_t shard = shard_of(index);
    return paths_.as_given(shard).append(":").append(shards_[shard].keys[index - starts_[shard]]);
  }

  uint64_t fingerprint() const override {
    Fingerprint hash;
    paths_.add_to(hash);
    for (const ShardIndex& shard : shards_) {
      hash.add(shard.keys.size());
      for (int64_t i = 0; i < shard.keys.size(); ++i) hash.add(shard.keys[i]);
    }
    return hash.value();
  }

  void read(RunContext& context, std::span<const int64_t> indices) const override {
    for (size_t k = 0; k < dtypes_.size(); ++k) {
      context.add_output({dtypes_[k], 1}, [&](int64_t i) { return shape_of(indices[i], k); });
    }
    const std::deque<Batch>& outputs = context.outputs();
    context.for_each_sample_in_parallel(
        [&](int64_t i) {
          const int64_t shard = shard_of(indices[i]);
          const InputFile file(paths_.absolute(shard));
          if (file.size() != shards_[shard].file_size) {
            fail_bad_file("the shard has changed since the pipeline was built");
          }
          for (size_t k = 0; k < outputs.size(); ++k) {
            file.read(extent_of(indices[i], k).offset, outputs[k].data(i), outputs[k].bytes(i));
            if (dtypes_[k] == DType::kBool) normalize_bools(outputs[k], i);
          }
        },
        [&](int64_t i) {
          int64_t cost = kSystemCallCost;
          for (const Batch& output : outputs) cost += output.bytes(i);
          return cost;
        });
  }

 private:
  int64_t shard_of(int64_t index) const {
    return std::ranges::upper_bound(starts_, index) - starts_.begin() - 1;
  }

  Extent extent_of(int64_t index, size_t output) const {
    const int64_t shard = shard_of(index);
    return shards_[shard].extents[(index - starts_[shard]) * dtypes_.size() + output];
  }

  Shape shape_of(int64_t index, size_t output) const {
    const int64_t bytes = extent_of(index, output).size;
    const DType dtype = dtypes_[output];
    if (bytes % size_of(dtype) != 0) {
      fail(Status::kBadData, "its '", wanted_.extensions[output], "' has ", bytes,
           " bytes, expected a multiple of ", size_of(dtype), " for ", dtype);
    }
    return {bytes / size_of(dtype)};
  }

  Components wanted_;
  std::vector<DType> dtypes_;
  Paths paths_;
  std::vector<ShardIndex> shards_;
  std::vector<int64_t> starts_ = {0};  // Each shard's first sample, and then the size.
};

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
    Schema("readers.webdataset",
           "Reads samples from uncompressed tar shards. The members whose names are the same up "
           "to the first dot are the components of one sample.")
        .output({.name = "components", .doc = "For each of `ext`, a member's content, of rank 1."})
        .output_for_each("ext")
        .arg({.name = "paths",
              .type = ArgType::kString,
              .doc = "The shards, which need no index files.",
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
        .reader([](const Args& args) -> std::unique_ptr<Source> {
          return std::make_unique<WebDatasetSource>(args);
        }));

}  // namespace
}  // namespace feedline
