// `slice`: a box of each sample, by absolute or relative coordinates.
#include "data/element.h"
#include "op/common_args.h"
#include "ops/common/axes.h"
#include "ops/common/convert.h"
#include "ops/common/mistakes.h"
#include "ops/tensor/rearrange.h"

namespace feedline::tensor {
namespace {

void check_args(const GivenArgs& given);
void run(RunContext& ctx);

ArgSpec absolute_arg(const char* name, const char* doc, double min = -kLargestIndex) {
  return integers_arg(name, doc, min, kLargestIndex, /*per_sample=*/true);
}

ArgSpec relative_arg(const char* name, const char* doc, double min = -kLargestIndex) {
  ArgSpec spec = absolute_arg(name, doc, min);
  spec.type = ArgType::kFloat;
  return spec;
}

const Registration kSlice(
    Schema("slice",
           "Cuts a box out of each sample. The box is given by a start and an end or shape, with "
           "a value for each of the chosen axes, or by the inputs `anchor` and `extents`. Both of "
           "its ends are rounded to the nearest element, halves upwards.")
        .input({.name = "data", .doc = "Samples of any type and shape."})
        .input(
            {.name = "anchor", .doc = "Where the box starts.", .optional = true, .on_host = true})
        .input({.name = "extents",
                .doc = "The shape of the box; needed with `anchor`.",
                .optional = true,
                .on_host = true})
        .output({.name = "data", .doc = "The boxes, in the input's layout."})
        .arg(axes_arg("axes",
                      "The axes that the coordinates are for. Without this and `axis_names` they "
                      "are W and H, or 1 and 0 if there is no layout, or the only axis.",
                      /*per_sample=*/true))
        .arg(text_arg("axis_names", "The same by their letters, which overrides `axes`."))
        .arg(absolute_arg("start", "The first element; by default 0."))
        .arg(relative_arg("rel_start", "The start, as a share of the sample's extent."))
        .arg(absolute_arg("end", "One past the last element; by default the sample's end."))
        .arg(relative_arg("rel_end", "The end, as a share of the sample's extent."))
        .arg(absolute_arg("shape", "The extents of the box, in place of an end.", 0))
        .arg(relative_arg("rel_shape", "The shape, as a share of the sample's extent.", 0))
        .arg({.name = "normalized_anchor",
              .type = ArgType::kBool,
              .doc = "An `anchor` of floats is relative. Integers never are.",
              .default_value = true})
        .arg({.name = "normalized_shape",
              .type = ArgType::kBool,
              .doc = "The same for `extents`.",
              .default_value = true})
        .arg({.name = "out_of_bounds_policy",
              .type = ArgType::kString,
              .doc = "What to do with a box that reaches outside the sample: fail, fill the rest "
                     "with `fill_values`, or cut the box down.",
              .default_value = "error",
              .choices = {"error", "pad", "trim_to_shape"}})
        .arg({.name = "fill_values",
              .type = ArgType::kFloat,
              .doc = "What padding holds: one value, or one for each of the output's channels, "
                     "which are its axis C or else its last.",
              .default_value = 0.0,
              .per_sample = true,
              .max_count = kAnyCount,
              .non_finite = true})
        .arg(dtype_arg("The output's element type, to which it is converted as by `cast`."))
        .check(check_args)
        .cpu_and_gpu(run));

void check_args(const GivenArgs& given) {
  require(given.num_inputs != 2, "the input 'anchor' needs the input 'extents' too");
  warn_if_axes_are_overridden(given);
  if (given.values.string("out_of_bounds_policy") != "pad") {
    given.warn_if_given("fill_values", "unless 'out_of_bounds_policy' is 'pad'");
  }
  given.at_most_one_of({"start", "rel_start"});
  given.at_most_one_of({"end", "rel_end", "shape", "rel_shape"});
  for (const char* name : {"start", "rel_start", "end", "rel_end", "shape", "rel_shape"}) {
    require(given.num_inputs == 1 || !given.has(name), "argument '", name,
            "' cannot be combined with the inputs 'anchor' and 'extents'");
  }
}

// One corner of the box, or its size, from whichever argument or input gives it.
class Coordinates {
 public:
  Coordinates(const RunContext& ctx, std::initializer_list<const char*> arguments, size_t input,
              const char* normalized) {
    if (input < ctx.num_inputs()) {
      input_ = &ctx.input(input);
      name_ = input == 1 ? "anchor" : "extents";
      relative_ = is_floating(input_->dtype()) && ctx.args().flag(normalized);
    }
    for (const char* name : arguments) {
      if (!ctx.args().has(name) && ctx.per_sample(name) == nullptr) continue;
      numbers_ = ctx.numbers(name);
      name_ = name;
      relative_ = std::string_view(name).starts_with("rel_");
    }
  }

  bool is_end() const { return std::string_view(name_).ends_with("end"); }

  // In elements, not yet rounded. Empty if nothing gives them.
  std::vector<double> of(int64_t sample, const Shape& shape, const Shape& axes) const {
    std::vector<double> values;
    if (input_ != nullptr) {
      values = coordinates_of(*input_, sample, name_);
    } else if (numbers_) {
      const std::span<const double> list = numbers_.list(sample);
      values.assign(list.begin(), list.end());
    } else {
      return values;
    }
    require(std::ssize(values) == axes.rank(), "'", name_, "' has ", values.size(),
            " values, expected one for each of the axes ", axes, "; see 'axes' and 'axis_names'");
    for (int k = 0; relative_ && k < axes.rank(); ++k) {
      values[k] *= static_cast<double>(shape[static_cast<int>(axes[k])]);
      require(std::abs(values[k]) <= kLargestIndex, "'", name_, "' is too large");
    }
    return values;
  }

 private:
  const char* name_ = "";
  Numbers numbers_;
  const Batch* input_ = nullptr;
  bool relative_ = false;
};

Shape default_axes(const Batch& input) {
  if (input.rank() == 1) return {0};
  const std::string& layout = input.layout();
  require(input.rank() > 0, "the samples are scalars, which have no axis to slice");
  if (layout.empty()) return {1, 0};
  require(layout.find('W') != std::string::npos && layout.find('H') != std::string::npos,
          "the layout '", layout, "' lacks W or H, so 'axes' or 'axis_names' is required");
  return axes_named("WH", layout, "axis_names");
}

int64_t nearest(double coordinate) { return static_cast<int64_t>(std::floor(coordinate + 0.5)); }

void cut(Block& block, int axis, int64_t start, int64_t end, const std::string& policy) {
  const int64_t room = block.axes[axis].extent;
  require(start <= end, "the box ends at ", end, " on axis ", axis, ", before its start at ",
          start);
  if (policy == "trim_to_shape") {
    start = std::clamp<int64_t>(start, 0, room);
    end = std::clamp<int64_t>(end, 0, room);
  }
  require_fit(policy == "pad" || (start >= 0 && end <= room), "the box spans ", start, " to ", end,
              " on axis ", axis, ", whose extent is ", room, "; see 'out_of_bounds_policy'");
  block.window(axis, start, end - start);
}

Fill fill_of(std::span<const double> values, const Shape& shape, const SampleType& type,
             std::vector<uint64_t>& table) {
  if (values.size() == 1) return {.bits = bits_as(type.dtype, values[0])};
  const int axis = channel_axis(type);
  require_fit(std::ssize(values) == shape[axis], "argument 'fill_values' has ", values.size(),
              " values, expected 1 or one for each of the ", shape[axis], " channels");
  const Fill fill = {.channels = shape[axis],
                     .channel_step = shape.volume(axis + 1, type.rank),
                     .entry = std::ssize(table)};
  for (const double value : values) table.push_back(bits_as(type.dtype, value));
  return fill;
}

void run(RunContext& ctx) {
  const Args& args = ctx.args();
  const DType dtype = args.dtype_or(ctx.input().dtype());
  const Batch input = converted(ctx, ctx.input(), dtype);
  const ChosenAxes chosen(ctx, input.type());
  const Coordinates starts(ctx, {"start", "rel_start"}, 1, "normalized_anchor");
  const Coordinates ends(ctx, {"end", "rel_end", "shape", "rel_shape"}, 2, "normalized_shape");
  const std::string& policy = args.string("out_of_bounds_policy");
  const Numbers fill_values = ctx.numbers("fill_values");
  warn_if_lost_in(ctx, "fill_values", dtype);
  std::vector<uint64_t> fill_table;
  const auto block_of = [&](int64_t i) {
    const Shape& shape = input.shape(i);
    Shape axes = chosen.of(i);
    if (axes.rank() == 0) axes = default_axes(input);
    const std::vector<double> from = starts.of(i, shape, axes);
    const std::vector<double> to = ends.of(i, shape, axes);
    Block block(input, i);
    for (int k = 0; k < axes.rank(); ++k) {
      const auto axis = static_cast<int>(axes[k]);
      const double start = from.empty() ? 0 : from[k];
      const int64_t end = to.empty() ? std::max(shape[axis], nearest(start))
                                     : nearest(ends.is_end() ? to[k] : start + to[k]);
      cut(block, axis, nearest(start), end, policy);
    }
    check_pixels(ctx, block.shape(), input.layout());
    const std::span<const double> fill = fill_values.list(i);
    if (policy == "pad") block.fill = fill_of(fill, block.shape(), input.type(), fill_table);
    return block;
  };
  add_rearranged(ctx, input, input.type(), block_of, fill_table);
}

}  // namespace
}  // namespace feedline::tensor
