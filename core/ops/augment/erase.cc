#include "ops/augment/erase.h"

#include <limits>
#include <utility>

#include "data/copy.h"
#include "data/words.h"
#include "ops/augment/arguments.h"
#include "ops/common/axes.h"
#include "ops/common/mistakes.h"
#include "ops/image/image.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

ArgSpec coordinates_arg(const char* name, const char* doc) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .required = true,
          .per_sample = true,
          .min_count = 0,
          .max_count = kAnyCount,
          .min = std::numeric_limits<float>::lowest(),
          .max = std::numeric_limits<float>::max()};
}

ArgSpec flag_arg(const char* name, const char* doc) {
  return {.name = name, .type = ArgType::kBool, .doc = doc, .default_value = false};
}

const Registration kErase(
    Schema("erase", "Fills boxes of images, spectrograms or other tensors with a value.")
        .input({.name = "data",
                .doc = "Tensors of any type and rank. Without a layout, two to four axes are taken "
                       "for HW, HWC or FHWC."})
        .output({.name = "data", .doc = "The input with the boxes filled, in its own layout."})
        .arg(coordinates_arg("anchor",
                             "Where a box begins along each of the axes, followed by the same for "
                             "any further boxes. What lies outside the tensor is left out."))
        .arg(coordinates_arg("shape", "The boxes' extents, given like `anchor`."))
        .arg(text_arg("axis_names",
                      "The axes of `anchor` and `shape`, as letters of the layout. A box spans all "
                      "of the other axes. By default HW if the layout has those, and otherwise all "
                      "but C. For a volume, an odd number of values is for DHW."))
        .arg(axes_arg("axes",
                      "The same as indices, negative ones from the end. `axis_names` comes first."))
        .arg({.name = "fill_value",
              .type = ArgType::kFloat,
              .doc = "Converted to the input's type: a value for each channel, or one for all.",
              .default_value = 0.0,
              .per_sample = true,
              .max_count = kAnyCount,
              .non_finite = true})
        .arg(flag_arg("normalized_anchor", "`anchor` is a share of the tensor's extent."))
        .arg(flag_arg("normalized_shape", "`shape` is a share of the tensor's extent."))
        .arg(flag_arg("normalized", "Both `anchor` and `shape` are."))
        .arg(flag_arg("centered_anchor", "`anchor` is the centre of a box, not its beginning."))
        .check(warn_if_axes_are_overridden)
        .cpu_and_gpu(run));

Shape default_axes(const SampleType& type) {
  const std::string& layout = type.layout;
  if (layout.find('H') != std::string::npos && layout.find('W') != std::string::npos) {
    return axes_named("HW", layout, "axis_names");
  }
  Shape axes;
  for (int axis = 0; axis < type.rank; ++axis) {
    if (layout.empty() || layout[axis] != 'C') axes.push_back(axis);
  }
  require(axes.rank() != 0, "there is no axis to erase along; see 'axes' and 'axis_names'");
  return axes;
}

std::vector<int> axes_of(const RunContext& ctx, const SampleType& type) {
  const Shape chosen = ChosenAxes(ctx, type).of(0);  // The same for every sample.
  const Shape axes = chosen.rank() != 0 ? chosen : default_axes(type);
  return {axes.begin(), axes.end()};
}

// D, H and W if the input is volumes and no axes are chosen, and otherwise none.
std::vector<int> implied_volume_axes(const RunContext& ctx, const SampleType& type) {
  const auto has = [&](char letter) { return type.layout.find(letter) != std::string::npos; };
  if (!has('D') || !has('H') || !has('W') || ChosenAxes(ctx, type).of(0).rank() != 0) return {};
  const Shape axes = axes_named("DHW", type.layout, "axis_names");
  return {axes.begin(), axes.end()};
}

struct Box {
  Shape begin;
  Shape extents;
};

// Reads the boxes out of the arguments.
class BoxArgs {
 public:
  BoxArgs(const RunContext& ctx, const SampleType& type)
      : ctx_(ctx),
        axes_(axes_of(ctx, type)),
        volume_axes_(implied_volume_axes(ctx, type)),
        anchor_(ctx.numbers("anchor")),
        shape_(ctx.numbers("shape")),
        relative_anchor_(ctx.args().flag("normalized") || ctx.args().flag("normalized_anchor")),
        relative_shape_(ctx.args().flag("normalized") || ctx.args().flag("normalized_shape")),
        centered_(ctx.args().flag("centered_anchor")) {}

  // Cut to the tensor, and without the empty ones.
  std::vector<Box> boxes(int64_t sample, const Shape& tensor) const {
    const auto anchor = anchor_.list(sample);
    const auto shape = shape_.list(sample);
    const std::vector<int>& axes = axes_for(anchor.size());
    require(anchor.size() == shape.size() && anchor.size() % axes.size() == 0,
            "arguments 'anchor' and 'shape' have ", anchor.size(), " and ", shape.size(),
            " values, expected ", axes.size(), " in each for every box");
    std::vector<Box> boxes;
    for (size_t k = 0; k < anchor.size();) {
      Box box = {Shape::zeros(tensor.rank()), tensor};
      for (const int axis : axes) {
        std::tie(box.begin[axis], box.extents[axis]) = interval(anchor[k], shape[k], tensor[axis]);
        ++k;
      }
      if (box.extents.volume() != 0) boxes.push_back(box);
    }
    return boxes;
  }

 private:
  const std::vector<int>& axes_for(size_t values) const {
    if (volume_axes_.empty() || values == 0 || values % 3 != 0) return axes_;
    if (values % 2 != 0) return volume_axes_;
    ctx_.warn("axes", cat("the ", values, " values of 'anchor' are taken for boxes in HW; write ",
                          "axis_names='DHW' or 'HW' to say which axes they are for"));
    return axes_;
  }

  // The first index and the length. Both ends are rounded down.
  std::pair<int64_t, int64_t> interval(double anchor, double length, int64_t extent) const {
    const auto whole = static_cast<double>(extent);
    if (relative_anchor_) anchor *= whole;
    if (relative_shape_) length *= whole;
    if (centered_) anchor -= length / 2;
    const auto index = [&](double place) {
      // A share is inexact, the more so as a float32, yet 0.7 of 10 must be 7.
      const double slack = relative_anchor_ || relative_shape_ ? whole * 0x1p-23 : 0;
      if (std::abs(place - std::rint(place)) < slack) place = std::rint(place);
      return std::min(convert<int64_t>(std::floor(std::max(place, 0.0))), extent);
    };
    return {index(anchor), std::max<int64_t>(index(anchor + length) - index(anchor), 0)};
  }

  const RunContext& ctx_;
  std::vector<int> axes_;
  std::vector<int> volume_axes_;
  Numbers anchor_;
  Numbers shape_;
  bool relative_anchor_;
  bool relative_shape_;
  bool centered_;
};

// A run takes in the last axes that the box spans, and the one before them.
Runs runs_of(const Box& box, const Batch& tensors, int64_t sample) {
  const Shape& shape = tensors.shape(sample);
  const Shape strides = tensors.strides(sample);
  Runs runs = {.to = tensors.data(sample), .rank = shape.rank() - 1};
  while (runs.rank > 0 && box.extents[runs.rank] == shape[runs.rank]) --runs.rank;
  runs.count = box.extents.volume(0, runs.rank);
  runs.length = box.extents[runs.rank] * strides[runs.rank];
  for (int axis = 0; axis < shape.rank(); ++axis) {
    runs.to += box.begin[axis] * strides[axis];
    runs.extents[axis] = box.extents[axis];
    runs.strides[axis] = strides[axis];
  }
  runs.from = runs.to;
  return runs;
}

// `axis` is that of the channels, or -1.
std::vector<ErasedBox> plan_sample(const Batch& output, int64_t sample, int axis,
                                   const std::vector<Box>& boxes,
                                   std::span<const double> fill_value, FillValues& fills) {
  const Shape& shape = output.shape(sample);
  const FillValues::Place place = fills.add(fill_value, axis < 0 ? 1 : shape[axis]);
  std::vector<ErasedBox> planned;
  for (Box box : boxes) {
    if (place.step == 0) {
      planned.push_back({runs_of(box, output, sample), place.first, 1});
    } else if (axis == shape.rank() - 1) {
      planned.push_back(
          {runs_of(box, output, sample), place.first + box.begin[axis], box.extents[axis]});
    } else {
      const int64_t end = box.begin[axis] + std::exchange(box.extents[axis], 1);
      for (; box.begin[axis] < end; ++box.begin[axis]) {
        planned.push_back({runs_of(box, output, sample), place.first + box.begin[axis], 1});
      }
    }
  }
  return planned;
}

void fill_on_host(const ErasedBox& box, const std::byte* fills, int element_size) {
  visit_word(element_size, [&]<class Word>(Word) {
    for (int64_t run = 0; run < box.runs.count; ++run) {
      box.fill(run, 0, box.runs.length / element_size, 1, reinterpret_cast<const Word*>(fills));
    }
  });
}

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  const SampleType type = taken_for_images(input.type());
  const BoxArgs box_args(ctx, type);
  const auto channel_axis = static_cast<int>(type.layout.find('C'));
  const Numbers fill_value = ctx.numbers("fill_value");
  const int element_size = size_of(input.dtype());

  std::vector<int64_t> kept;
  const Batch& output = ctx.add_output(input.type(), [&](int64_t i) {
    kept.push_back(i);
    return input.shape(i);
  });
  warn_if_lost_in(ctx, "fill_value", input.dtype());
  FillValues fills(input.dtype());
  std::vector<std::vector<ErasedBox>> boxes(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    boxes[i] = plan_sample(output, i, channel_axis, box_args.boxes(i, input.shape(i)),
                           fill_value.list(i), fills);
  });

  if (ctx.on_gpu()) {
    std::vector<ErasedBox> all;
    for (const auto& some : boxes) all.insert(all.end(), some.begin(), some.end());
    pack(input.select(kept), output.packed_data(), output.kind(), ctx.work());
    fill_on_stream(all, fills.elements(), element_size, ctx.work());
  } else {
    ctx.for_each_sample_in_parallel([&](int64_t i) {
      std::copy_n(input.data(i), input.bytes(i), output.data(i));
      for (const ErasedBox& box : boxes[i])
        fill_on_host(box, fills.elements().data(), element_size);
    });
  }
}

}  // namespace
}  // namespace feedline
