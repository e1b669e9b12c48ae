// `segmentation.random_mask_pixel` and `roi_random_crop`: where to put a window.
#include "op/common_args.h"
#include "ops/segmentation/mask_rows.h"

namespace feedline::segmentation {
namespace {

void pick_pixels(RunContext& ctx) {
  const Batch& masks = ctx.input();
  require(masks.rank() > 0, "the masks are scalars, which have no coordinates");
  const Numbers foreground = ctx.numbers("foreground");
  const Numbers threshold = ctx.numbers("threshold");
  const Numbers value = ctx.numbers("value");
  const Batch& output =
      ctx.add_output({DType::kInt64, 1}, [&](int64_t) { return Shape{masks.rank()}; });
  ctx.for_each_sample_in_parallel([&](int64_t i) {
    const Shape& shape = masks.shape(i);
    const double limit = value ? value.number(i) : threshold.number(i);
    const auto is_wanted = [&](double pixel) { return value ? pixel == limit : pixel > limit; };
    const bool wants_foreground = foreground.flag(i);
    require_fit(masks.elements(i) > 0, "the mask has the shape ", shape, ", and so no pixels");

    MaskRows rows(masks, i);
    std::vector<int64_t> totals;  // For each row, the wanted pixels up to its end.
    for (int64_t r = 0, total = 0; wants_foreground && r < rows.count(); ++r) {
      totals.push_back(total += std::ranges::count_if(rows[r], is_wanted));
    }
    Random random = ctx.random(i);
    int64_t index = 0;
    if (totals.empty() || totals.back() == 0) {
      index = random.below(masks.elements(i));
    } else {
      int64_t before = random.below(totals.back());
      const int64_t r = std::ranges::upper_bound(totals, before) - totals.begin();
      if (r > 0) before -= totals[r - 1];
      index = r * rows.length();
      for (const double pixel : rows[r]) {
        if (is_wanted(pixel) && before-- == 0) break;
        ++index;
      }
    }
    for (int axis = shape.rank() - 1; axis >= 0; index /= shape[axis--]) {
      output.data<int64_t>(i)[axis] = index % shape[axis];
    }
  });
}

const Registration kRandomMaskPixel(
    Schema("segmentation.random_mask_pixel", "Draws one of a mask's pixels, each as likely.")
        .input({.name = "masks", .doc = "Of any type and rank."})
        .output({.name = "coordinates", .doc = "int64, with a value for each axis."})
        .arg({.name = "foreground",
              .type = ArgType::kInt,
              .doc = "Unless it is 0, the pixel is one of the foreground, if the mask has any.",
              .default_value = 0,
              .per_sample = true})
        .arg({.name = "threshold",
              .type = ArgType::kFloat,
              .doc = "The foreground is what exceeds this.",
              .default_value = 0.0,
              .per_sample = true})
        .arg({.name = "value",
              .type = ArgType::kInt,
              .doc = "The foreground is what equals this, in place of a threshold.",
              .per_sample = true})
        .random()
        .check([](const GivenArgs& given) {
          given.at_most_one_of({"threshold", "value"});
          if (given.has("foreground")) return;
          for (const char* name : {"threshold", "value"}) {
            given.warn_if_given(name, "without 'foreground'");
          }
        })
        .cpu(pick_pixels));

void place_windows(RunContext& ctx) {
  const Numbers crop_shape = ctx.numbers("crop_shape");
  const Numbers roi_start = ctx.numbers("roi_start");
  const bool has_end = static_cast<bool>(ctx.numbers("roi_end"));
  const char* end_name = has_end ? "roi_end" : "roi_shape";
  const Numbers roi_end = ctx.numbers(end_name);
  const Numbers in_shape = ctx.numbers("in_shape");
  const Batch& output = ctx.add_output(
      {DType::kInt64, 1}, [&](int64_t i) { return Shape{std::ssize(crop_shape.list(i))}; });
  ctx.for_each_sample([&](int64_t i) {
    const Shape crop = shape_from(crop_shape.list(i));
    const auto of_same_rank = [&](const Shape& shape, const char* name) {
      require(shape.rank() == crop.rank(), "'", name, "' has ", shape.rank(),
              " axes, but 'crop_shape' has ", crop.rank());
      return shape;
    };
    const Shape starts = of_same_rank(shape_from(roi_start.list(i)), "roi_start");
    const Shape ends = of_same_rank(shape_from(roi_end.list(i)), end_name);
    std::optional<Shape> bounds;
    if (in_shape) bounds = of_same_rank(shape_from(in_shape.list(i)), "in_shape");
    if (ctx.num_inputs() > 0) bounds = of_same_rank(ctx.input().shape(i), "data");
    Random random = ctx.random(i);
    for (int d = 0; d < crop.rank(); ++d) {
      const int64_t start = starts[d];
      const int64_t end = has_end ? ends[d] : start + ends[d];
      require(start <= end, "the region ends at ", end, " on axis ", d, ", before its start at ",
              start);
      int64_t least = std::min(start, end - crop[d]);
      int64_t most = std::max(start, end - crop[d]);
      if (bounds) {
        const int64_t extent = (*bounds)[d];
        require_fit(crop[d] <= extent, "the window ", crop, " is larger than the input ", *bounds);
        require_fit(start >= 0 && end <= extent, "the region spans ", start, " to ", end,
                    " on axis ", d, ", whose extent is ", extent);
        least = std::max<int64_t>(least, 0);
        most = std::min(most, extent - crop[d]);
      }
      output.data<int64_t>(i)[d] = least + random.below(most - least + 1);
    }
  });
}

ArgSpec extents_arg(const char* name, const char* doc, double min, bool required = false) {
  ArgSpec spec = integers_arg(name, doc, min, kLargestIndex, /*per_sample=*/true);
  spec.min_count = 1;
  spec.required = required;
  return spec;
}

const Registration kRoiRandomCrop(
    Schema("roi_random_crop",
           "Places a window at random, so that it holds as much of a region as it can. Each "
           "argument has a value for each axis.")
        .input({.name = "data",
                .doc = "What the window must lie in. Only its shape is read.",
                .optional = true,
                .shape_only = true})
        .output({.name = "anchor", .doc = "Where the window starts, as int64."})
        .arg(extents_arg("crop_shape", "The window's extents.", 0, true))
        .arg(extents_arg("roi_start", "Where the region starts.", -kLargestIndex, true))
        .arg(extents_arg("roi_end", "One past the region's end.", -kLargestIndex))
        .arg(extents_arg("roi_shape", "The region's extents, in place of its end.", 0))
        .arg(extents_arg("in_shape", "The extents that it must lie in, in place of `data`.", 0))
        .random()
        .check([](const GivenArgs& given) {
          given.at_most_one_of({"roi_end", "roi_shape"});
          require(given.has("roi_end") || given.has("roi_shape"),
                  "one of the arguments 'roi_end' and 'roi_shape' is required");
          require(given.num_inputs == 0 || !given.has("in_shape"),
                  "argument 'in_shape' cannot be combined with the input 'data'");
        })
        .cpu(place_windows));

}  // namespace
}  // namespace feedline::segmentation
