#include "graph/options.h"

#include "base/error.h"
#include "data/batch.h"

namespace feedline {

std::span<const ArgSpec> option_specs() {
  static const auto* const specs = new std::vector<ArgSpec>{
      {.name = "batch_size",
       .type = ArgType::kInt,
       .doc = "The most samples in a batch.",
       .required = true,
       .min = 1,
       .max = kMaxBatchSize},
      {.name = "num_threads",
       .type = ArgType::kInt,
       .doc = "The threads that do per-sample host work. By default the usable cores, within a "
              "container's quota and divided among the node's ranks.",
       .min = 1,
       .max = kMaxThreads},
      {.name = "device_id",
       .type = ArgType::kInt,
       .doc = "The GPU. -1 is the current device of the thread that creates the pipeline.",
       .default_value = -1,
       .min = -1,
       .max = kMaxDeviceId},
      {.name = "seed",
       .type = ArgType::kInt,
       .doc = "The seed of all random draws.",
       .default_value = 0},
      {.name = "prefetch_queue_depth",
       .type = ArgType::kInt,
       .doc =
           "How many iterations may be under way or waiting to be delivered. Up to 16 more begin "
           "early while slow image files would hold the consumer up.",
       .default_value = 4,
       .min = 1,
       .max = 64},
      {.name = "input_queue_depth",
       .type = ArgType::kInt,
       .doc = "How many feeds that have not been delivered each external input holds.",
       .default_value = 16,
       .min = 1,
       .max = 1 << 16},
      {.name = "set_affinity",
       .type = ArgType::kBool,
       .doc = "Keep the pipeline's threads on the cores nearest its GPU.",
       .default_value = false},
      {.name = "last_batch",
       .type = ArgType::kString,
       .doc = "What readers do with an epoch's last samples: give a short batch, leave them out, "
              "or fill the batch up with marked repeats.",
       .default_value = "partial",
       .choices = {"partial", "drop", "pad"}},
      {.name = "on_error",
       .type = ArgType::kString,
       .doc = "Whether a sample that cannot be read or decoded fails its iteration, or is left "
              "out of every output and reported.",
       .default_value = "fail",
       .choices = {"fail", "skip"}},
      {.name = "max_skipped",
       .type = ArgType::kInt,
       .doc = "Under `on_error=skip`, the most samples that an epoch may skip. A step that would "
              "skip more fails. By default there is no limit.",
       .min = 0},
      {.name = "skip_unfit",
       .type = ArgType::kBool,
       .doc = "Under `on_error=skip`, also skip an intact sample whose shape does not suit an "
              "operator, such as an image that is smaller than its crop.",
       .default_value = false},
      {.name = "max_pixels",
       .type = ArgType::kInt,
       .doc = "The most pixels of an image that is decoded or made. A larger one is a bad sample.",
       .min = 1},
      {.name = "max_gpu_memory",
       .type = ArgType::kInt,
       .doc = "The most bytes of GPU memory for the steps and their outputs. The pipeline keeps to "
              "it by working less far ahead. By default there is no limit.",
       .min = 1 << 20},
      {.name = "optimize",
       .type = ArgType::kBool,
       .doc = "Decode only the pixels that a crop keeps, and fuse a resize with the crop, mirror "
              "and normalization after it. The outputs are the same without it.",
       .default_value = true},
      {.name = "debug",
       .type = ArgType::kBool,
       .doc = "The program's own code computes each step, by eager calls, and sees the values.",
       .default_value = false},
      {.name = "external_order",
       .type = ArgType::kBool,
       .doc = "The program sets the indices of each epoch, as from a sampler of its own.",
       .default_value = false},
      {.name = "bucket_by",
       .type = ArgType::kString,
       .doc = "A column of the reader's data set that holds each sample's length. Batches are then "
              "made of samples with similar lengths."},
      {.name = "max_batch_length",
       .type = ArgType::kFloat,
       .doc = "With `bucket_by`, the most that a batch's samples add up to when each is padded to "
              "the longest, in the column's unit.",
       .min = 0},
      {.name = "allow_changed_graph",
       .type = ArgType::kBool,
       .doc = "Restore also a checkpoint that another graph has made over the same data set, such "
              "as one with another image size.",
       .default_value = false},
      {.name = "output_dtype",
       .type = ArgType::kString,
       .doc = "A step fails if an output has another element type. One for all outputs, or one "
              "for each, of which an empty one allows any.",
       .max_count = kAnyCount},
      {.name = "output_ndim",
       .type = ArgType::kInt,
       .doc = "A step fails if an output's samples have another rank. One for all outputs, or one "
              "for each, of which -1 allows any.",
       .max_count = kAnyCount,
       .min = -1,
       .max = kMaxRank},
      {.name = "output_layout",
       .type = ArgType::kString,
       .doc = "A step fails if an output has another layout. One for all outputs, or one for "
              "each, of which an empty one allows any.",
       .max_count = kAnyCount},
  };
  return *specs;
}

Args checked_options(const Args& given) {
  try {
    return checked(option_specs(), given);
  } catch (const Error& error) {
    throw error.within("pipeline options");
  }
}

namespace {

OrderOptions order_options_of(const Args& args) {
  OrderOptions order = {.external = args.flag("external_order")};
  if (args.has("bucket_by")) order.bucket_by = args.string("bucket_by");
  require(!order.external || !order.bucket_by,
          "pipeline options: 'bucket_by' does not go with a sampler or 'external_order'");
  if (args.has("max_batch_length")) {
    order.max_batch_length = args.floats("max_batch_length").at(0);
    require(order.bucket_by.has_value(), "pipeline options: 'max_batch_length' needs 'bucket_by'");
    require(order.max_batch_length > 0,
            "pipeline options: argument 'max_batch_length' is 0, expected more");
  }
  return order;
}

}  // namespace

Options parse_options(const Args& given) {
  require(given.has("batch_size"), "pipeline options: argument 'batch_size' is required");
  const Args args = with_defaults(option_specs(), given);
  const auto small = [&](const char* name) { return static_cast<int>(args.integer(name)); };
  LastBatch last_batch = LastBatch::kPartial;
  if (args.string("last_batch") == "drop") last_batch = LastBatch::kDrop;
  if (args.string("last_batch") == "pad") last_batch = LastBatch::kPad;
  const bool skips = args.string("on_error") == "skip";
  Skipping skipping = Skipping::kNone;
  if (skips) skipping = args.flag("skip_unfit") ? Skipping::kBadAndUnfit : Skipping::kBad;
  return {
      .batch_size = args.integer("batch_size"),
      .num_threads = args.has("num_threads") ? small("num_threads") : 0,
      .device_id = small("device_id"),
      .seed = args.integer("seed"),
      .prefetch_queue_depth = small("prefetch_queue_depth"),
      .input_queue_depth = args.integer("input_queue_depth"),
      .set_affinity = args.flag("set_affinity"),
      .last_batch = last_batch,
      .skipping = skipping,
      .max_skipped = args.has("max_skipped") ? args.integer("max_skipped") : INT64_MAX,
      .max_pixels = args.has("max_pixels") ? args.integer("max_pixels") : 0,
      .max_gpu_memory = args.has("max_gpu_memory") ? args.integer("max_gpu_memory") : 0,
      .optimize = args.flag("optimize"),
      .debug = args.flag("debug"),
      .order = order_options_of(args),
      .allow_changed_graph = args.flag("allow_changed_graph"),
  };
}

}  // namespace feedline
