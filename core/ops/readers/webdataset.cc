// readers.webdataset.
#include <algorithm>

#include "dataset/source.h"
#include "ops/readers/read_samples.h"
#include "ops/readers/shard_set.h"

namespace feedline {
namespace {

Components components_from(const Args& args) {
  const std::string& behavior = args.string("missing_component_behavior");
  Components wanted = {args.strings("ext"), args.flag("case_sensitive_extensions")};
  if (behavior == "skip") wanted.if_missing = IfMissing::kSkip;
  if (behavior == "error") wanted.if_missing = IfMissing::kError;
  return wanted;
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
      : store_(local_file_system()),
        shards_(std::make_shared<ShardSet>(store_, args.strings("paths"), components_from(args))),
        warnings_(shards_->describe_passed_over()),
        dtypes_(args.strings("ext").size(), DType::kUint8) {
    for (size_t k = 0; args.has("dtypes") && k < dtypes_.size(); ++k) {
      dtypes_[k] = dtype_from_name(args.strings("dtypes")[k]).value();
    }
  }

  int64_t size() const override { return shards_->size(); }
  std::string name_of(int64_t index) const override { return shards_->name_of(index); }
  std::span<const std::string> class_names() const override { return {}; }
  std::span<const std::string> warnings() const override { return warnings_; }
  uint64_t fingerprint() const override { return shards_->fingerprint(); }

  void read(RunContext& context, std::span<const int64_t> indices) const override {
    std::vector<Batch> outputs;
    outputs.reserve(dtypes_.size());
    for (size_t k = 0; k < dtypes_.size(); ++k) {
      outputs.push_back(
          context.add_output({dtypes_[k], 1}, [&](int64_t i) { return shape_of(indices[i], k); }));
    }
    read_samples(
        store_, context,
        [shards = shards_, indices = std::vector(indices.begin(), indices.end()),
         outputs = std::move(outputs)](const FileSystem& files, int64_t i) {
          shards->read(files, indices[i], [&](size_t k) { return outputs[k].data(i); });
        },
        [&](int64_t i) {
          int64_t cost = kSystemCallCost;
          for (const Batch& output : context.outputs()) cost += output.bytes(i);
          return cost;
        });
    for (const Batch& output : context.outputs()) {
      if (output.dtype() != DType::kBool) continue;
      context.for_each_sample_in_parallel([&](int64_t i) { normalize_bools(output, i); });
    }
    if (const std::optional<std::string> shard = shards_->some_rewritten_shard()) {
      context.warn("rewritten",
                   cat("the shard '", *shard,
                       "' was written to after the pipeline was built; its "
                       "members have the same names and places, so their new content is read"));
    }
  }

 private:
  Shape shape_of(int64_t index, size_t output) const {
    const int64_t bytes = shards_->extent_of(index, output).size;
    const DType dtype = dtypes_[output];
    if (bytes % size_of(dtype) != 0) {
      fail(Status::kBadData, "its '", shards_->wanted().extensions[output], "' has ", bytes,
           " bytes, expected a multiple of ", size_of(dtype), " for ", dtype);
    }
    return {bytes / size_of(dtype)};
  }

  Store store_;
  std::shared_ptr<const ShardSet> shards_;
  std::vector<std::string> warnings_;
  std::vector<DType> dtypes_;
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
