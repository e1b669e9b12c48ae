#include "graph/external_input.h"

#include "base/error.h"
#include "dataset/source.h"
#include "op/order_args.h"

namespace feedline {
namespace {

constexpr const char* kName = "external_source";

// The samples of an input that has a length. The pipeline orders them, and the program reads them.
class FedSamples : public Source {
 public:
  explicit FedSamples(int64_t size) : size_(size) {}

  int64_t size() const override { return size_; }
  std::string name_of(int64_t index) const override { return cat("item ", index); }
  std::span<const std::string> class_names() const override { return {}; }
  uint64_t fingerprint() const override { return size_; }
  void read(RunContext& /*context*/, std::span<const int64_t> /*indices*/) const override {
    fail(Status::kInternal, "an external input is fed, not read");
  }

 private:
  int64_t size_;
};

std::unique_ptr<Source> samples_of(const Args& args) {
  return args.has("length") ? std::make_unique<FedSamples>(args.integer("length")) : nullptr;
}

void check_declaration(const GivenArgs& given) {
  require(!given.has("when"), "argument 'when' is not for an input, which is fed every sample");
  require(!is_independent(given.values),
          "argument 'independent' is not for an input, which is fed whatever the program draws");
  require(!given.values.flag("repeat_last") || !given.has("length"),
          "argument 'repeat_last' does not go with 'length', by which each step has other samples");
  for (const ArgSpec& spec : order_args()) {
    require(given.has("length") || !given.has(spec.name) || spec.name == "seed", "argument '",
            spec.name, "' needs 'length', as only a data set of known size can be put in order");
  }
  const ExternalInput input("", Device::kCpu, given.values);
  if (input.rank) validate({.rank = *input.rank, .layout = input.layout});
}

const Registration kExternalSource(
    Schema(kName, "Batches that the program feeds, by this node's `name`, from any memory.")
        .output({.name = "data", .doc = "What was fed, on this node's device."})
        .arg({.name = "dtype", .type = ArgType::kDType, .doc = "Refuse feeds of another type."})
        .arg({.name = "ndim",
              .type = ArgType::kInt,
              .doc = "Refuse feeds whose samples have another rank.",
              .min = 0,
              .max = kMaxRank})
        .arg({.name = "layout",
              .type = ArgType::kString,
              .doc = "The layout of feeds that have none. Feeds with another are refused."})
        .arg({.name = "blocking",
              .type = ArgType::kBool,
              .doc = "Running waits for a feed, and feeding waits for room in the queue.",
              .default_value = false})
        .arg({.name = "no_copy",
              .type = ArgType::kBool,
              .doc = "Use every feed in place, unless it asks to be read synchronously.",
              .default_value = false})
        .arg({.name = "repeat_last",
              .type = ArgType::kBool,
              .doc = "If running needs a feed that has not come, use the latest one again. Feeds "
                     "are then copied even under `no_copy`, as they are kept past their step.",
              .default_value = false})
        .arg({.name = "length",
              .type = ArgType::kInt,
              .doc = "The samples in the program's data set. The pipeline then has epochs, order, "
                     "shards and checkpoints as with a reader, and says which samples to feed.",
              .min = 1,
              .max = 0x1p48})
        .reader(samples_of)
        .check(check_declaration));

}  // namespace

bool is_external_input(const Schema& schema) {
  return schema.name == kName || feed_splitter_of(schema) != nullptr;
}

ExternalInput::ExternalInput(std::string name, Device device, const Args& args, SplitFeed splitter)
    : name(std::move(name)),
      device(splitter != nullptr ? Device::kCpu : device),
      layout(args.has("layout") ? args.string("layout") : ""),
      blocking(args.flag("blocking")),
      no_copy(args.flag("no_copy")),
      repeats_last(args.has("repeat_last") && args.flag("repeat_last")),
      splitter(splitter),
      args(args) {
  if (args.has("dtype")) dtype = args.dtype("dtype");
  if (!layout.empty()) rank = static_cast<int>(layout.size());
  if (args.has("ndim")) rank = static_cast<int>(args.integer("ndim"));
}

Batch ExternalInput::conform(Batch batch, int64_t batch_size) const {
  require(batch.size() <= batch_size, "the batch has ", batch.size(),
          " samples, but the pipeline's batch_size is ", batch_size);
  if (dtype && batch.dtype() != *dtype) {
    fail(Status::kWrongType, "the batch is ", batch.dtype(), ", but the input is declared ",
         *dtype);
  }
  if (layout.empty()) {
    require(!rank || batch.rank() == *rank, "the samples have rank ", batch.rank(),
            ", but the input is declared with ndim ", rank.value_or(0));
  } else {
    require(batch.layout().empty() || batch.layout() == layout, "the batch has the layout '",
            batch.layout(), "', but the input is declared '", layout, "'");
    batch.set_layout(layout);
  }
  return batch;
}

}  // namespace feedline
