// `cat`, `stack` and `select`: one batch out of several.
#include "data/element.h"
#include "ops/common/axes.h"
#include "ops/common/convert.h"
#include "ops/common/mistakes.h"
#include "ops/tensor/rearrange.h"

namespace feedline::tensor {
namespace {

void run_cat(RunContext& ctx);
void run_stack(RunContext& ctx);
void run_select(RunContext& ctx);

Schema joining(const char* name, const char* doc, const char* axis_doc, Kernel kernel) {
  return Schema(name, doc)
      .input({.name = "data", .doc = "Batches of one rank.", .repeats = true})
      .output({.name = "data", .doc = "The joined samples, in the inputs' promoted type."})
      .arg(axis_arg(axis_doc, 0))
      .follows_any_input()
      .cpu_and_gpu(std::move(kernel));
}

const Registration kCat(
    joining("cat", "Joins the inputs' samples along an axis. Their other extents must agree.",
            "The axis to join along.", run_cat)
        .arg(text_arg("axis_name", "The same by its letter."))
        .check([](const GivenArgs& given) { given.at_most_one_of({"axis", "axis_name"}); }));

const Registration kStack(
    joining("stack", "Joins the inputs' samples along a new axis. Their shapes must agree.",
            "Where the new axis is in the output.", run_stack)
        .arg(text_arg("axis_name", "The new axis's letter, without which the layout is dropped.")));

const Registration kSelect(
    Schema("select",
           "For each sample, `a` if its condition holds and otherwise `b`. With a condition from "
           "`random.coin_flip`, it applies anything with a probability.")
        .input({.name = "condition",
                .doc = "One value for each sample, which holds unless it is zero.",
                .on_host = true})
        .input({.name = "a", .doc = "Samples of any shape."})
        .input({.name = "b", .doc = "Samples of the same rank."})
        .output({.name = "data", .doc = "The chosen samples, in the promoted type of `a` and `b`."})
        .follows_any_input()
        .cpu_and_gpu(run_select));

// The inputs from `first` on, in one type.
struct Sources {
  Sources(RunContext& ctx, size_t first) : type(ctx.input(first).type()) {
    for (size_t k = first; k < ctx.num_inputs(); ++k) {
      require(ctx.input(k).rank() == type.rank, "input ", k, " has ", ctx.input(k).rank(),
              " axes, but input ", first, " has ", type.rank);
      type.dtype = promoted(type.dtype, ctx.input(k).dtype());
    }
    type.layout = common_layout(ctx, first);
    for (size_t k = first; k < ctx.num_inputs(); ++k) {
      batches.push_back(converted(ctx, ctx.input(k), type.dtype));
    }
  }

  SampleType type;
  std::vector<Batch> batches;
};

// Either way, the output takes turns between the sources, at all that they have from `axis` on.
void interleave(RunContext& ctx, const Sources& sources, const Batch& output, int axis) {
  std::vector<Block> blocks(ctx.size() * sources.batches.size());
  ctx.for_each_sample([&](int64_t i) {
    const int64_t pitch = output.shape(i).volume(axis, output.rank());
    Block* block = &blocks[i * sources.batches.size()];
    int64_t at = 0;
    for (const Batch& source : sources.batches) {
      *block = Block(source.data(i), {source.elements(i)});
      block->run = source.shape(i).volume(axis, source.rank());
      block->gap = pitch - block->run;
      if (source.elements(i) != 0) block->out = output.data(i) + at * size_of(output.dtype());
      at += block++->run;
    }
  });
  write_blocks(ctx, output, blocks);
}

// The shape of the sources, with their extents along `axis` added up, unless that is -1.
Shape joined_shape(const Sources& sources, int64_t sample, int axis) {
  const Shape& first = sources.batches[0].shape(sample);
  Shape joined = first;
  for (size_t k = 1; k < sources.batches.size(); ++k) {
    const Shape& shape = sources.batches[k].shape(sample);
    for (int a = 0; a < shape.rank(); ++a) {
      const bool fits = a == axis ? !__builtin_add_overflow(joined[a], shape[a], &joined[a])
                                  : shape[a] == first[a];
      require_fit(fits, "the shape ", shape, " of input ", k, " cannot be joined to ", first);
    }
  }
  return joined;
}

void run_cat(RunContext& ctx) {
  const Sources sources(ctx, 0);
  const SampleType& type = sources.type;
  const std::string name = axis_name_of(ctx.args());
  const int axis = name.empty() ? axis_at(ctx.args().integer("axis"), type.rank, "axis")
                                : static_cast<int>(axes_named(name, type.layout, "axis_name")[0]);
  const auto shape_of = [&](int64_t i) {
    const Shape shape = joined_shape(sources, i, axis);
    check_pixels(ctx, shape, type.layout);
    return shape;
  };
  interleave(ctx, sources, ctx.add_output(type, shape_of), axis);
}

void run_stack(RunContext& ctx) {
  const Sources sources(ctx, 0);
  const int axis = axis_at(ctx.args().integer("axis"), sources.type.rank + 1, "axis");
  const auto shape_of = [&](int64_t i) {
    return with_axis(joined_shape(sources, i, -1), axis, std::ssize(sources.batches));
  };
  const SampleType type = with_axis(sources.type, axis, axis_name_of(ctx.args()));
  warn_if_layout_is_dropped(ctx, "axis_name", type);
  interleave(ctx, sources, ctx.add_output(type, shape_of), axis);
}

void run_select(RunContext& ctx) {
  const Batch& condition = ctx.input(0);
  const Sources sources(ctx, 1);
  std::vector<Block> blocks(ctx.size());
  const Batch& output = ctx.add_output(sources.type, [&](int64_t i) {
    require(condition.elements(i) == 1, "the condition has the shape ", condition.shape(i),
            ", expected one value");
    const bool holds = load_as<bool>(condition.dtype(), condition.data(i), 0);
    blocks[i] = Block(sources.batches[holds ? 0 : 1], i);
    return blocks[i].shape();
  });
  for (int64_t i = 0; i < ctx.size(); ++i) blocks[i].out = output.data(i);
  write_blocks(ctx, output, blocks);
}

}  // namespace
}  // namespace feedline::tensor
