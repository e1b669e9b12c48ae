// per_frame, sequence_rearrange and element_extract: operators on a sample's first axis.
#include "ops/tensor/rearrange.h"

namespace feedline::tensor {
namespace {

// The input, of which the first axis counts the frames.
const Batch& sequences_of(const RunContext& ctx) {
  const Batch& input = ctx.input();
  require(input.rank() > 0, "the input is a scalar, expected a sequence along its first axis");
  require(input.layout().empty() || input.layout()[0] == 'F', "the input has the layout '",
          input.layout(), "', expected frames along its first axis, 'F', or no layout");
  return input;
}

Block frame_of(const Batch& sequences, int64_t sample, int64_t frame, const char* argument) {
  const Shape& shape = sequences.shape(sample);
  require_fit(frame < shape[0], "argument '", argument, "' holds ", frame,
              ", but the sequence has ", shape[0], " frames");
  const int64_t bytes = sequences.bytes(sample) / shape[0];
  return {sequences.data(sample) + frame * bytes, Shape(std::span(shape.begin() + 1, shape.end()))};
}

ArgSpec frames_arg(const char* name, const char* doc, bool per_sample) {
  return {.name = name,
          .type = ArgType::kInt,
          .doc = doc,
          .required = true,
          .per_sample = per_sample,
          .max_count = kAnyCount,
          .min = 0};
}

InputSpec sequences_input() {
  return {.name = "sequences", .doc = "Samples of any type, with frames along their first axis."};
}

void mark_per_frame(RunContext& ctx) {
  Batch values = ctx.args().flag("replace") ? ctx.input() : sequences_of(ctx);
  require(values.rank() > 0, "the input is a scalar, expected a value for each frame");
  values.set_layout('F' + std::string(values.rank() - 1, '*'));
  ctx.add_output(std::move(values));
}

const Registration kPerFrame(
    Schema("per_frame",
           "Says that the first axis has a value for each frame. Given as an argument of an "
           "operator such as `rotate` or `brightness`, each frame then gets its own.")
        .input({.name = "values", .doc = "Samples of rank 1 or more."})
        .output({.name = "values", .doc = "The same, in the layout F, F* or the like."})
        .arg({.name = "replace",
              .type = ArgType::kBool,
              .doc =
                  "Whether to replace a layout that does not start with F, rather than refuse it.",
              .default_value = false})
        .cpu_and_gpu(mark_per_frame));

void rearrange(RunContext& ctx) {
  const Batch& input = sequences_of(ctx);
  const Numbers orders = ctx.numbers("new_order");
  size_t longest = 0;
  const Batch& output = ctx.add_output(input.type(), [&](int64_t i) {
    for (const double frame : orders.list(i)) {
      frame_of(input, i, static_cast<int64_t>(std::min(frame, 0x1p62)), "new_order");
    }
    longest = std::max(longest, orders.list(i).size());
    Shape shape = input.shape(i);
    shape[0] = std::ssize(orders.list(i));
    return shape;
  });
  std::vector<Block> blocks(ctx.size() * longest, Block(nullptr, Shape{0}));
  ctx.for_each_sample([&](int64_t i) {
    const std::span<const double> order = orders.list(i);
    for (int64_t k = 0; k < std::ssize(order); ++k) {
      Block& block = blocks[i * longest + k];
      block = frame_of(input, i, static_cast<int64_t>(order[k]), "new_order");
      block.out = output.data(i) + k * (output.bytes(i) / std::ssize(order));
    }
  });
  write_blocks(ctx, output, blocks);
}

const Registration kSequenceRearrange(
    Schema("sequence_rearrange", "Reorders, repeats and drops the frames of sequences.")
        .input(sequences_input())
        .output({.name = "sequences", .doc = "The chosen frames, in the input's type and layout."})
        .arg(frames_arg("new_order", "For each frame of the output, that of the input.", true))
        .cpu_and_gpu(rearrange));

void extract(RunContext& ctx) {
  const Batch& input = sequences_of(ctx);
  const std::string layout = input.layout().empty() ? "" : input.layout().substr(1);
  const SampleType type = {input.dtype(), input.rank() - 1, layout};
  for (const int64_t frame : ctx.args().integers("element_map")) {
    std::vector<Block> blocks(ctx.size());
    const Batch& output = ctx.add_output(type, [&](int64_t i) {
      blocks[i] = frame_of(input, i, frame, "element_map");
      return blocks[i].shape();
    });
    for (int64_t i = 0; i < ctx.size(); ++i) blocks[i].out = output.data(i);
    write_blocks(ctx, output, blocks);
  }
}

const Registration kElementExtract(
    Schema("element_extract", "Takes single frames out of sequences, each as an output.")
        .input(sequences_input())
        .output({.name = "frame", .doc = "One frame of each sequence, without the first axis."})
        .arg(frames_arg("element_map", "The frame of each output.", false))
        .output_for_each("element_map")
        .cpu_and_gpu(extract));

}  // namespace
}  // namespace feedline::tensor
