// `tensor_resize`: resizes any axes of any tensor.
#include "ops/common/axes.h"
#include "ops/image/sizing.h"
#include "ops/volume/resampling.h"

namespace feedline {
namespace {

ArgSpec per_axis_arg(const char* name, const char* doc, double min = -kMaxImageExtent) {
  return size_arg(name, doc, min, kMaxRank);
}

ArgSpec alignment_arg() {
  ArgSpec spec = per_axis_arg("alignment",
                              "The point of the region that stays in place under `subpixel_scale`, "
                              "from 0 at its start to 1 at its end.",
                              0);
  spec.default_value = 0.5;
  spec.max = 1;
  return spec;
}

void check_args(const GivenArgs& given) {
  given.at_most_one_of({"axes", "axis_names"});
  given.at_most_one_of({"sizes", "scales"});
  require(given.has("sizes") || given.has("scales"), "'sizes' or 'scales' is required");
  require(given.has("roi_start") == given.has("roi_end"),
          "arguments 'roi_start' and 'roi_end' must be given together");
  if (!given.values.flag("subpixel_scale")) {
    given.warn_if_given("alignment", "unless 'subpixel_scale' is true");
  }
}

void run(RunContext& ctx) {
  require(ctx.input().rank() > 0, "the samples are scalars, which have no axis to resize");
  resample_axes(ctx, ChosenAxes(ctx, ctx.input().type()).or_all(0), ExactSizing(ctx));
}

Schema tensor_resize_schema(const char* name) {
  return Schema(name,
                "Resizes any axes of a tensor, beyond whose ends the edge repeats. A list has a "
                "value for each of the chosen axes, or one for all.")
      .input({.name = "data", .doc = "Samples of any type, with at least one axis."})
      .output({.name = "data", .doc = "The resized samples, in the input's layout."})
      .arg(per_axis_arg("sizes",
                        "The output's extents. `mode` decides one given as 0, and a negative one "
                        "flips that axis."))
      .arg(per_axis_arg("scales", "The same as multiples of the input's whole extents."))
      .arg(axes_arg("axes", "The axes to resize; by default all. The others stay as they are."))
      .arg(text_arg("axis_names", "The same by their letters."))
      .arg(find_spec(sizing_args(), "mode"))
      .arg(per_axis_arg("max_size",
                        "A limit on the output's extents; 0 is none. The modes `not_larger` and "
                        "`not_smaller` keep the proportions under it.",
                        0))
      .arg(per_axis_arg("roi_start", "Where the region to resize starts. It may be fractional."))
      .arg(per_axis_arg("roi_end", "Where it ends. An end before the start flips that axis."))
      .arg({.name = "roi_relative",
            .type = ArgType::kBool,
            .doc = "The region is in fractions of the input's extents.",
            .default_value = false})
      .arg({.name = "size_rounding",
            .type = ArgType::kString,
            .doc = "How a fractional size becomes an extent, which is at least 1.",
            .default_value = "round",
            .choices = {"round", "truncate", "ceil"}})
      .arg({.name = "subpixel_scale",
            .type = ArgType::kBool,
            .doc = "Keeps the exact scale where a size is rounded, by showing a little more or "
                   "less than the region. Otherwise the whole region maps to the rounded size.",
            .default_value = true})
      .arg(alignment_arg())
      .args(resizing_args())
      .check(check_args)
      .cpu_and_gpu(run);
}

const Registration kTensorResize(tensor_resize_schema("tensor_resize"));
const Registration kExperimentalTensorResize(tensor_resize_schema("experimental.tensor_resize"));

}  // namespace
}  // namespace feedline
