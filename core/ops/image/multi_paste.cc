#include <array>
#include <cmath>

#include "op/common_args.h"
#include "ops/common/convert.h"
#include "ops/common/live_samples.h"
#include "ops/image/collage.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

InputSpec images_input() {
  InputSpec spec = image_input();
  spec.doc += " With `in_ids` there is one input; otherwise each input gives one region.";
  spec.repeats = true;
  return spec;
}

ArgSpec pixels_arg(const char* name, const char* doc) {
  return {.name = name,
          .type = ArgType::kInt,
          .doc = doc,
          .per_sample = true,
          .min_count = 0,
          .max_count = kAnyCount,
          .min = 0,
          .max = kMaxImageExtent};
}

ArgSpec shares_arg(const char* name, const char* doc) {
  ArgSpec spec = pixels_arg(name, doc);
  spec.type = ArgType::kFloat;
  spec.max = 1;
  return spec;
}

void check_args(const GivenArgs& given) {
  require(!given.has("in_ids") || given.num_inputs == 1, "argument 'in_ids' needs one input, not ",
          given.num_inputs);
  given.at_most_one_of({"in_anchors", "in_anchors_rel"});
  given.at_most_one_of({"shapes", "shapes_rel"});
  given.at_most_one_of({"out_anchors", "out_anchors_rel"});
}

const Registration kMultiPaste(
    Schema("multi_paste",
           "Pastes regions of several images onto a canvas of zeros, later ones over earlier ones. "
           "They come from other samples of the batch, or from the same sample of each input. Each "
           "region must lie inside its image and inside the canvas.")
        .input(images_input())
        .output({.name = "images", .doc = "The canvases, in the inputs' layout."})
        .arg(pixels_arg("in_ids",
                        "For each region, the sample that it comes from. Samples that have been "
                        "skipped, or are in another branch, do not count."))
        .arg(pixels_arg("in_anchors",
                        "The (y, x) at which each region starts in its image; by default 0."))
        .arg(shares_arg("in_anchors_rel", "The same in shares of the image, rounded down."))
        .arg(pixels_arg("shapes",
                        "The height and width of each region; by default the rest of its image."))
        .arg(shares_arg("shapes_rel", "The same in shares of the image, rounded up."))
        .arg(pixels_arg("out_anchors",
                        "The (y, x) at which each region starts on the canvas; by default 0."))
        .arg(shares_arg("out_anchors_rel", "The same in shares of the canvas, rounded down."))
        .arg({.name = "output_size",
              .type = ArgType::kInt,
              .doc = "The canvas's height and width, or one number for both. It may be left out if "
                     "the images all have one size.",
              .per_sample = true,
              .max_count = 2,
              .min = 0,
              .max = kMaxImageExtent})
        .arg(dtype_arg("The output's element type, to which it is converted as by `cast`."))
        .check(check_args)
        .reads_across_samples("in_ids")
        .cpu_and_gpu(run));

using Pair = std::array<int64_t, 2>;  // y, then x.

// A pair of numbers for each region, in pixels or in shares.
class Pairs {
 public:
  Pairs(const RunContext& ctx, const std::string& name, bool rounds_up)
      : relative_(ctx.args().has(name + "_rel") || ctx.per_sample(name + "_rel") != nullptr),
        name_(relative_ ? name + "_rel" : name),
        numbers_(ctx.numbers(name_)),
        rounds_up_(rounds_up) {}

  // Empty if the argument is not given.
  std::span<const double> of(int64_t sample, size_t regions) const {
    if (!numbers_) return {};
    const std::span<const double> list = numbers_.list(sample);
    require(list.size() == 2 * regions, "argument '", name_, "' has ", list.size(),
            " values, expected 2 for each of the ", regions, " regions");
    return list;
  }

  // Shares are multiplied in single precision, as DALI's are.
  Pair at(std::span<const double> list, size_t region, const ImageAxes& whole,
          const Pair& otherwise = {}) const {
    if (list.empty()) return otherwise;
    const auto pixels = [&](double value, int64_t side) {
      if (!relative_) return static_cast<int64_t>(value);
      const float exact = static_cast<float>(value) * static_cast<float>(side);
      return static_cast<int64_t>(rounds_up_ ? std::ceil(exact) : exact);
    };
    return {pixels(list[2 * region], whole.y), pixels(list[2 * region + 1], whole.x)};
  }

 private:
  bool relative_;
  std::string name_;
  Numbers numbers_;
  bool rounds_up_;
};

// Where samples are mixed, one that is refused may be in others already, so it is not merely unfit.
void require_inside(const Rect& rect, const ImageAxes& image, size_t region, const char* what,
                    bool mixes) {
  if (rect.height >= 0 && rect.y + rect.height <= image.y && rect.width >= 0 &&
      rect.x + rect.width <= image.x) {
    return;
  }
  const std::string why =
      cat("region ", region, " spans rows ", rect.y, " to ", rect.y + rect.height, " and columns ",
          rect.x, " to ", rect.x + rect.width, ", but ", what, " is ", image.y, " high and ",
          image.x, " wide");
  require(!mixes, why);
  require_fit(false, why);
}

std::vector<Batch> inputs_as(RunContext& ctx, DType dtype) {
  const Batch& first = ctx.input();
  require_images(first);
  std::vector<Batch> inputs;
  for (size_t k = 0; k < ctx.num_inputs(); ++k) {
    const Batch& input = ctx.input(k);
    require(input.layout() == first.layout(), "input ", k, " has the layout '", input.layout(),
            "', expected '", first.layout(), "' as the first has");
    if (input.dtype() != first.dtype()) {
      fail(Status::kWrongType, "input ", k, " is ", input.dtype(), ", expected ", first.dtype(),
           " as the first is");
    }
    inputs.push_back(converted(ctx, input, dtype));
  }
  return inputs;
}

void run(RunContext& ctx) {
  const DType dtype = ctx.args().dtype_or(ctx.input().dtype());
  const std::vector<Batch> inputs = inputs_as(ctx, dtype);
  const Numbers size = ctx.numbers("output_size");
  Collages collages(ctx, {.dtype = dtype, .layout = inputs[0].layout()});
  ctx.for_each_sample([&](int64_t i) {
    for (const Batch& input : inputs) extents_of(input, i);  // It refuses one that is too large.
    ImageAxes canvas = extents_of(inputs[0], i);
    if (size) {
      canvas.y = static_cast<int64_t>(size.list(i).front());
      canvas.x = static_cast<int64_t>(size.list(i).back());
    }
    collages.begin(i, canvas);
  });

  const std::vector<int64_t> live = live_samples(ctx);
  const Numbers in_ids = ctx.numbers("in_ids");
  const bool mixes = static_cast<bool>(in_ids);
  const Pairs in_anchors(ctx, "in_anchors", false);
  const Pairs shapes(ctx, "shapes", true);
  const Pairs out_anchors(ctx, "out_anchors", false);
  ctx.for_each_sample([&](int64_t i) {
    const ImageAxes& canvas = collages.extents(i);
    const std::span<const double> ids = in_ids ? in_ids.list(i) : std::span<const double>();
    const size_t regions = in_ids ? ids.size() : inputs.size();
    const std::span<const double> from_list = in_anchors.of(i, regions);
    const std::span<const double> shape_list = shapes.of(i, regions);
    const std::span<const double> to_list = out_anchors.of(i, regions);
    for (size_t k = 0; k < regions; ++k) {
      if (in_ids) {
        require(ids[k] < static_cast<double>(live.size()), "argument 'in_ids' holds ", ids[k],
                ", but the batch has ", live.size(), " samples");
      }
      const Batch& images = inputs[in_ids ? 0 : k];
      const int64_t source = in_ids ? live[static_cast<size_t>(ids[k])] : i;
      const ImageAxes image = extents_of(images, source);
      require(size || (image.y == canvas.y && image.x == canvas.x),
              "the images differ in size, so argument 'output_size' is required");
      const Pair from = in_anchors.at(from_list, k, image);
      const Pair shape = shapes.at(shape_list, k, image, {image.y - from[0], image.x - from[1]});
      const Pair to = out_anchors.at(to_list, k, canvas);
      const Rect part = {from[0], from[1], shape[0], shape[1]};
      require_inside(part, image, k, "its image", mixes);
      require_inside({to[0], to[1], shape[0], shape[1]}, canvas, k, "the canvas", mixes);
      collages.paste(i, images, source, part, to[0], to[1]);
    }
  });
  collages.add_output();
}

}  // namespace
}  // namespace feedline
