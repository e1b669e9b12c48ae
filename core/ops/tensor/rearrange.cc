#include "ops/tensor/rearrange.h"

namespace feedline::tensor {
namespace {

bool is_dense(const Block& block) {
  const Block simple = block.simplified();
  return simple.rank == 1 && simple.axes[0].stride == 1 && !simple.axes[0].padded();
}

std::optional<Batch> as_view(const RunContext& ctx, const Batch& source, const SampleType& type,
                             const std::vector<Block>& blocks) {
  std::vector<Batch::Sample> samples;
  samples.reserve(blocks.size());
  for (int64_t i = 0; i < ctx.size(); ++i) {
    const Shape shape = ctx.failed(i) ? Shape::zeros(type.rank) : blocks[i].shape();
    const int64_t count = shape.volume();
    if (count != 0 && (ctx.failed(i) || !is_dense(blocks[i]))) return std::nullopt;
    const int64_t offset = count != 0 ? blocks[i].offset * size_of(type.dtype) : 0;
    samples.push_back({source.data(i) + offset, shape, count});
  }
  Batch view(type, std::move(samples), {}, source.buffer());
  // It would be delivered as it is: unaligned, and holding on to all of the source.
  const bool packed_part =
      view.packed() && (!source.packed() || view.total_bytes() != source.total_bytes());
  return packed_part ? std::nullopt : std::optional(std::move(view));
}

}  // namespace

void write_blocks(RunContext& ctx, const Batch& output, const std::vector<Block>& blocks,
                  const std::vector<uint64_t>& fill_table) {
  const auto for_blocks_of = [&](int64_t sample, const auto& task) {
    const size_t count = blocks.size() / ctx.size();
    for (const Block& block : std::span(blocks).subspan(sample * count, count)) {
      if (block.shape().volume() != 0) task(block.simplified());
    }
  };
  const int element_size = size_of(output.dtype());
  if (!ctx.on_gpu()) {
    const auto copy = [&](const Block& b) { copy_on_host(b, element_size, fill_table.data()); };
    return ctx.for_each_sample_in_parallel([&](int64_t i) { for_blocks_of(i, copy); },
                                           [&](int64_t i) { return 2 * output.bytes(i); });
  }
  std::vector<Block> simple;
  simple.reserve(blocks.size());
  ctx.for_each_sample(
      [&](int64_t i) { for_blocks_of(i, [&](const Block& block) { simple.push_back(block); }); });
  copy_on_stream(simple, element_size, fill_table, ctx.work());
}

void add_rearranged(RunContext& ctx, const Batch& source, const SampleType& type,
                    const std::function<Block(int64_t)>& block_of,
                    const std::vector<uint64_t>& fill_table) {
  validate(type);
  std::vector<Block> blocks(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    blocks[i] = block_of(i);
    blocks[i].shape().volume();  // Refuses an impossible shape where the message names the sample.
  });
  if (std::optional<Batch> view = as_view(ctx, source, type, blocks)) {
    return ctx.add_output(std::move(*view));
  }
  const Batch& output = ctx.add_output(type, [&](int64_t i) { return blocks[i].shape(); });
  for (int64_t i = 0; i < ctx.size(); ++i) blocks[i].out = output.data(i);
  write_blocks(ctx, output, blocks, fill_table);
}

}  // namespace feedline::tensor
