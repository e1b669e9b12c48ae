// `reshape`, `reinterpret`, `squeeze` and `expand_dims`: new shapes for the same memory.
#include "ops/common/axes.h"
#include "ops/common/mistakes.h"
#include "ops/tensor/rearrange.h"

namespace feedline::tensor {
namespace {

void check_reshape(const GivenArgs& given);
void check_squeeze(const GivenArgs& given);
void run_reinterpret(RunContext& ctx);
void run_reshape(RunContext& ctx);
void run_squeeze(RunContext& ctx);
void run_expand_dims(RunContext& ctx);

Schema reshaping(const char* name, const char* doc, Kernel kernel) {
  return Schema(name, doc)
      .input({.name = "data", .doc = "Samples of any type and shape."})
      .output({.name = "data", .doc = "The same elements in the same order."})
      .cpu_and_gpu(std::move(kernel));
}

Schema reshaping_by_extents(const char* name, const char* doc, Kernel kernel) {
  return reshaping(name, doc, std::move(kernel))
      .input({.name = "extents",
              .doc = "The new shapes, in place of `shape`.",
              .optional = true,
              .on_host = true})
      .arg(integers_arg("shape", "The new shape. One extent may be negative, for whatever is left.",
                        -kLargestIndex, kLargestIndex, /*per_sample=*/true))
      .arg({.name = "rel_shape",
            .type = ArgType::kFloat,
            .doc = "The same as multiples of the input's extents, rounded to the nearest.",
            .per_sample = true,
            .min_count = 0,
            .max_count = kMaxRank})
      .arg(integers_arg("src_dims",
                        "For each output axis, the input axis whose extent it has, or to which "
                        "`rel_shape` refers. -1 is an extent of 1.",
                        -1, kMaxRank - 1, /*per_sample=*/true))
      .arg(text_arg("layout", "The new layout. By default the input's, if the rank stays."))
      .check(check_reshape);
}

const Registration kReshape(reshaping_by_extents("reshape",
                                                 "Gives each sample another shape or layout.",
                                                 run_reshape));

const Registration kReinterpret(
    reshaping_by_extents("reinterpret",
                         "Takes each sample's bytes for elements of another type, and reshapes as "
                         "`reshape` does. Without a new shape, the last axis grows or shrinks.",
                         run_reinterpret)
        .arg(dtype_arg("The output's element type, by default the input's.")));

const Registration kSqueeze(
    reshaping("squeeze", "Removes axes whose extent is 1.", run_squeeze)
        .arg(axes_arg("axes",
                      "The axes to remove. If they are given per sample, the layout is dropped.",
                      /*per_sample=*/true))
        .arg(text_arg("axis_names", "The same by their letters."))
        .check(check_squeeze));

const Registration kExpandDims(
    reshaping("expand_dims", "Inserts axes whose extent is 1.", run_expand_dims)
        .arg({.name = "axes",
              .type = ArgType::kInt,
              .doc = "Where the new axes are in the output.",
              .required = true,
              .min_count = 0,
              .max_count = kMaxRank,
              .min = -kMaxRank,
              .max = kMaxRank - 1})
        .arg(text_arg("new_axis_names",
                      "A letter for each, without which the layout is dropped.")));

void check_reshape(const GivenArgs& given) {
  given.at_most_one_of({"shape", "rel_shape"});
  given.at_most_one_of({"shape", "src_dims"});
  bool changes = given.num_inputs == 2 || given.has("layout") || given.has("dtype");
  for (const char* name : {"shape", "rel_shape", "src_dims"}) {
    require(given.num_inputs == 1 || !given.has(name), "argument '", name,
            "' cannot be combined with the input 'extents'");
    changes = changes || given.has(name);
  }
  const bool has_dtype = std::ranges::count(given.specs, "dtype", &ArgSpec::name) != 0;
  require(changes, "one of ", has_dtype ? "'dtype', " : "",
          "'shape', 'rel_shape', 'src_dims' and 'layout' is required");
}

void check_squeeze(const GivenArgs& given) {
  given.at_most_one_of({"axes", "axis_names"});
  require(given.has("axes") || given.has("axis_names"), "'axes' or 'axis_names' is required");
}

// The extents that `rel_shape` multiplies.
Shape source_extents(std::span<const double> src_dims, const Shape& shape) {
  Shape extents;
  for (const int64_t axis : shape_from(src_dims)) {
    extents.push_back(axis < 0 ? 1 : shape[axis_at(axis, shape.rank(), "src_dims")]);
  }
  return extents;
}

Shape scaled(std::span<const double> factors, const Shape& extents) {
  Shape shape;
  for (const double factor : factors) {
    const int axis = shape.rank();
    require(factor < 0 || axis < extents.rank(), "argument 'rel_shape' has a factor for axis ",
            axis, ", but there are ", extents.rank(), " axes to multiply");
    const double extent = factor < 0 ? -1 : factor * static_cast<double>(extents[axis]);
    require(extent <= kLargestIndex, "argument 'rel_shape' is too large");
    shape.push_back(std::llround(extent));
  }
  return shape;
}

// With the negative extent, if any, worked out.
Shape completed(const Shape& wanted, const Shape& from) {
  const auto is_open = [](int64_t extent) { return extent < 0; };
  require(std::ranges::count_if(wanted, is_open) <= 1, "the shape ", wanted,
          " has more than one negative extent");
  Shape shape = wanted;
  const auto axis = static_cast<int>(std::ranges::find_if(wanted, is_open) - wanted.begin());
  if (axis < shape.rank()) {
    shape[axis] = 1;
    shape[axis] = from.volume() / std::max<int64_t>(shape.volume(), 1);
  }
  require_fit(shape.volume() == from.volume(), "the shape ", from, " cannot become ", wanted);
  return shape;
}

// Unknown if it varies per sample and there are none.
std::optional<int> new_rank(RunContext& ctx) {
  if (ctx.num_inputs() == 2) {
    if (is_floating(ctx.input(1).dtype())) {
      fail(Status::kWrongType, "input 'extents' is ", ctx.input(1).dtype(), ", expected integers");
    }
    const auto count_of = [&](int64_t i) {
      return coordinates_of(ctx.input(1), i, "extents").size();
    };
    return common_count(ctx, count_of, "input 'extents'");
  }
  for (const char* name : {"shape", "rel_shape", "src_dims"}) {
    if (ctx.args().has(name) || ctx.per_sample(name) != nullptr) return common_count(ctx, name);
  }
  return ctx.input().rank();
}

SampleType new_type(RunContext& ctx) {
  const Batch& input = ctx.input();
  const Args& args = ctx.args();
  SampleType type = {args.dtype_or(input.dtype()), 0, text_of(args, "layout")};
  type.rank = new_rank(ctx).value_or(type.layout.size());
  if (!args.has("layout") && type.rank == input.rank()) type.layout = input.layout();
  return type;
}

// Gives a sample's new shape, in which an extent may still be negative.
auto wanted_shapes(const RunContext& ctx) {
  return [&ctx, absolute = ctx.numbers("shape"), relative = ctx.numbers("rel_shape"),
          src_dims = ctx.numbers("src_dims")](int64_t i) {
    if (ctx.num_inputs() == 2) return shape_from(coordinates_of(ctx.input(1), i, "extents"));
    if (absolute) return shape_from(absolute.list(i));
    const Shape& shape = ctx.input().shape(i);
    const Shape extents = src_dims ? source_extents(src_dims.list(i), shape) : shape;
    return relative ? scaled(relative.list(i), extents) : extents;
  };
}

void run_reshape(RunContext& ctx) {
  const Batch& input = ctx.input();
  const auto wanted = wanted_shapes(ctx);
  add_rearranged(ctx, input, new_type(ctx), [&](int64_t i) {
    return Block(input.data(i), completed(wanted(i), input.shape(i)));
  });
}

// The shape in elements of another type, for which its last axis makes up.
Shape in_elements_of(DType to, Shape shape, DType from) {
  if (size_of(to) == size_of(from)) return shape;
  require_fit(shape.rank() > 0, "a scalar of ", from, " cannot become one of ", to);
  const int64_t bytes = shape[shape.rank() - 1] * size_of(from);
  require_fit(bytes % size_of(to) == 0, "the last axis of the shape ", shape, " has ", bytes,
              " bytes, which are not a whole number of ", to);
  shape[shape.rank() - 1] = bytes / size_of(to);
  return shape;
}

// Sample by sample, as a skipped one keeps its room in an output of scalars.
void copy_bytes(RunContext& ctx, const Batch& input, const Batch& output) {
  std::vector<Shape> sizes;
  std::vector<Block> blocks;
  for (int64_t i = 0; i < ctx.size(); ++i) {
    blocks.emplace_back(input.data(i), sizes.emplace_back(Shape{output.bytes(i)})).out =
        output.data(i);
  }
  write_blocks(ctx, Batch::packed_in(output.buffer(), {DType::kUint8, 1}, sizes), blocks, {});
}

void run_reinterpret(RunContext& ctx) {
  const Batch& input = ctx.input();
  const SampleType type = new_type(ctx);
  validate(type);
  if (type.dtype == DType::kBool && input.dtype() != DType::kBool) {
    fail(Status::kWrongType, "argument 'dtype' is bool, whose bytes can only be 0 and 1; use cast");
  }
  const int size = size_of(type.dtype);
  const auto wanted = wanted_shapes(ctx);
  const bool is_given = ctx.num_inputs() == 2 || ctx.numbers("shape") || ctx.numbers("rel_shape");
  const auto shape_of = [&](int64_t i) {
    require_fit(input.bytes(i) % size == 0, "the sample has ", input.bytes(i),
                " bytes, which are not a whole number of ", type.dtype);
    const Shape shape = is_given ? wanted(i) : in_elements_of(type.dtype, wanted(i), input.dtype());
    return completed(shape, {input.bytes(i) / size});
  };
  bool is_aligned = true;
  for (int64_t i = 0; i < input.size(); ++i) {
    is_aligned = is_aligned && reinterpret_cast<uintptr_t>(input.data(i)) % size == 0;
  }
  if (is_aligned) {
    return add_rearranged(ctx, input, type,
                          [&](int64_t i) { return Block(input.data(i), shape_of(i)); });
  }
  copy_bytes(ctx, input, ctx.add_output(type, shape_of));
}

void run_squeeze(RunContext& ctx) {
  const Batch& input = ctx.input();
  const ChosenAxes chosen(ctx, input.type());
  const auto stays = [](const Shape& axes, int axis) {
    return std::ranges::count(axes, axis) == 0;
  };
  SampleType type = {input.dtype(), input.rank()};
  if (ctx.per_sample("axes") != nullptr) {
    const auto count_of = [&](int64_t i) { return chosen.of(i).rank(); };
    type.rank -= common_count(ctx, count_of, "argument 'axes'").value_or(0);
  } else {
    const Shape axes = chosen.of(0);
    type.rank -= axes.rank();
    for (int axis = 0; axis < std::ssize(input.layout()); ++axis) {
      if (stays(axes, axis)) type.layout += input.layout()[axis];
    }
  }
  add_rearranged(ctx, input, type, [&](int64_t i) {
    const Shape axes = chosen.of(i);
    const Shape& from = input.shape(i);
    Shape shape;
    for (int axis = 0; axis < from.rank(); ++axis) {
      if (stays(axes, axis)) shape.push_back(from[axis]);
    }
    require_fit(shape.volume() == from.volume(), "the axes ", axes, " of the shape ", from,
                " cannot be removed, as their extents are not 1");
    return Block(input.data(i), shape);
  });
}

void run_expand_dims(RunContext& ctx) {
  const Batch& input = ctx.input();
  const Numbers given = ctx.numbers("axes");
  SampleType type = {input.dtype(), input.rank() + static_cast<int>(given.list(0).size())};
  validate(type);
  const Shape axes = axes_at(given.list(0), type.rank, "axes");
  const auto place_of = [&](int axis) { return std::ranges::find(axes, axis) - axes.begin(); };
  const std::string names = text_of(ctx.args(), "new_axis_names");
  require(names.empty() || std::ssize(names) == axes.rank(), "argument 'new_axis_names' is '",
          names, "', expected a letter for each of the ", axes.rank(), " new axes");
  if (std::ssize(names + input.layout()) == type.rank) {
    for (int axis = 0, old = 0; axis < type.rank; ++axis) {
      type.layout += place_of(axis) < axes.rank() ? names[place_of(axis)] : input.layout()[old++];
    }
  }
  warn_if_layout_is_dropped(ctx, "new_axis_names", type);
  add_rearranged(ctx, input, type, [&](int64_t i) {
    Shape shape;
    for (int axis = 0, old = 0; axis < type.rank; ++axis) {
      shape.push_back(place_of(axis) < axes.rank() ? 1 : input.shape(i)[old++]);
    }
    return Block(input.data(i), shape);
  });
}

}  // namespace
}  // namespace feedline::tensor
