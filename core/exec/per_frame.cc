#include "exec/per_frame.h"

#include <algorithm>

namespace feedline {
namespace {

bool has_frames(const Batch& batch) { return batch.layout().starts_with('F'); }

// A sample of the batch that the operator's code sees.
struct Frame {
  int64_t sample;
  int64_t number;
};

Shape without_frames(const Shape& shape) {
  return Shape(std::span(shape.begin() + 1, shape.end()));
}

// What has no frames, or one, serves all the frames of its sample.
Batch split(const Batch& batch, std::span<const Frame> frames) {
  SampleType type = batch.type();
  if (has_frames(batch)) {
    type = {type.dtype, type.rank - 1, type.layout.substr(1)};
    if (type.layout.find_first_not_of('*') == std::string::npos) type.layout.clear();
  }
  std::vector<Batch::Sample> samples;
  samples.reserve(frames.size());
  for (const auto [i, number] : frames) {
    const int64_t count = has_frames(batch) ? batch.shape(i)[0] : 1;
    samples.push_back({batch.data(i) + batch.bytes(i) / count * (number % count),
                       has_frames(batch) ? without_frames(batch.shape(i)) : batch.shape(i),
                       batch.elements(i) / count});
  }
  return {type, std::move(samples), {}, batch.buffer()};
}

// Sequences in the input decide; without those, as for a transform's matrices, the arguments do.
int64_t count_frames(const RunContext::Setup& setup, int64_t sample) {
  int64_t count = 0;
  const bool input_decides = !setup.inputs.empty() && has_frames(setup.inputs[0]);
  if (input_decides) count = setup.inputs[0].shape(sample)[0];
  for (const auto& [name, values] : setup.per_sample_args) {
    if (!input_decides && has_frames(values)) count = std::max(count, values.shape(sample)[0]);
  }
  const auto check = [&](const Batch& batch, const std::string& what) {
    const int64_t own = has_frames(batch) ? batch.shape(sample)[0] : 1;
    require(own == count || own == 1, what, " has values for ", own, " frames, expected ", count);
  };
  for (const Batch& input : setup.inputs) check(input, "an input");
  for (const auto& [name, values] : setup.per_sample_args) check(values, "argument '" + name + "'");
  return count;
}

// `starts` has each sample's first frame, and then their end.
Batch joined(const Batch& frames, std::span<const int64_t> starts, RunContext& context) {
  const std::string each =
      frames.layout().empty() ? std::string(frames.rank(), '*') : frames.layout();
  const SampleType type = {frames.dtype(), frames.rank() + 1, 'F' + each};
  std::vector<Batch::Sample> samples(context.size(),
                                     {frames.packed_data(), Shape::zeros(type.rank)});
  context.for_each_sample([&](int64_t i) {
    const int64_t first = starts[i];
    if (first == starts[i + 1]) return;
    for (int64_t k = first + 1; k < starts[i + 1]; ++k) {
      require(frames.shape(k) == frames.shape(first), "its frames would have the shapes ",
              frames.shape(first), " and ", frames.shape(k),
              "; give them one size, as `rotate` does with `keep_size` or `size`");
      require(frames.bytes(k) == 0 || frames.data(k) == frames.data(k - 1) + frames.bytes(k),
              "this operator takes no argument per frame");
    }
    Shape shape = {starts[i + 1] - first};
    for (const int64_t extent : frames.shape(first)) shape.push_back(extent);
    samples[i] = {frames.data(first), shape, shape.volume()};
  });
  return {type, std::move(samples), {}, frames.buffer()};
}

}  // namespace

bool has_per_frame_args(const RunContext::Setup& setup) {
  return std::ranges::any_of(setup.per_sample_args, [](const auto& named) {
    const Batch& values = named.second;
    return has_frames(values) && values.layout().find_first_not_of('*', 1) == std::string::npos;
  });
}

void run_per_frame(const Kernel& kernel, const RunContext::Setup& setup, RunContext& context) {
  const Schema& schema = setup.schema;
  // Those that take part in a pass treat a clip as a whole, and so do all that draw or mix.
  require(!schema.is_random && !schema.mixes_samples && !schema.is_merge && !schema.heeds_demand &&
              schema.input_demand == nullptr && schema.recipe_given.empty() &&
              schema.recipe_taken.empty(),
          "this operator treats all frames alike, and takes no argument per frame");
  require(
      setup.inputs.empty() || has_frames(setup.inputs[0]) || schema.name.starts_with("transforms."),
      "an argument is given per frame, but the input's layout does not start with F");
  std::vector<Frame> frames;
  std::vector<int64_t> starts(context.size() + 1);
  context.for_each_sample([&](int64_t i) { starts[i + 1] = count_frames(setup, i); });
  Slots slots;
  for (int64_t i = 0; i < context.size(); ++i) {
    const int64_t count = starts[i + 1];
    starts[i + 1] += starts[i];
    require(starts[i + 1] <= kMaxBatchSize, "with an argument per frame, a batch can have at most ",
            kMaxBatchSize, " frames in all");
    for (int64_t k = 0; k < count; ++k) frames.push_back({i, k});
  }
  slots.positions.resize(frames.size());
  slots.failures.resize(frames.size());

  RunContext::Setup each = {.schema = schema,
                            .name = setup.name,
                            .args = setup.args,
                            .output_kind = setup.output_kind,
                            .random_key = setup.random_key,
                            .slots = slots,
                            .pool = setup.pool,
                            .work = setup.work,
                            .limits = setup.limits,
                            .warnings = setup.warnings,
                            .table = setup.table,
                            .node_state = setup.node_state};
  for (const Batch& input : setup.inputs) each.inputs.push_back(split(input, frames));
  for (const auto& [name, values] : setup.per_sample_args) {
    each.per_sample_args.emplace(name, split(values, frames));
  }
  RunContext inner(std::move(each));
  kernel(inner);
  for (int64_t k = 0; k < inner.size(); ++k) {
    const auto [sample, number] = frames[k];
    if (!inner.failed(k) || context.failed(sample)) continue;
    context.fail_sample(sample, inner.failure(k).within(cat("frame ", number)));
  }
  if (inner.type_is_guessed()) context.note_type_guessed();
  for (const Batch& output : inner.outputs()) context.add_output(joined(output, starts, context));
}

}  // namespace feedline
