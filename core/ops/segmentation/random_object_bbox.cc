// `segmentation.random_object_bbox`: the box around one connected part of a mask.
#include <iterator>
#include <map>
#include <ranges>

#include "op/common_args.h"
#include "ops/random/weighted.h"
#include "ops/segmentation/mask_rows.h"

namespace feedline::segmentation {
namespace {

struct Blob {
  int32_t label;
  Shape start;
  Shape end;

  int64_t volume() const {
    int64_t volume = 1;
    for (int d = 0; d < start.rank(); ++d) volume *= end[d] - start[d];
    return volume;
  }
};

// Neighbours in a row that have one label. Runs that touch are joined in a tree.
struct Run {
  int64_t start;
  int64_t end;
  int32_t label;
  size_t parent;
};

size_t root_of(std::vector<Run>& runs, size_t run) {
  while (runs[run].parent != run) run = runs[run].parent = runs[runs[run].parent].parent;
  return run;
}

// Joins the runs from `a` up to `a_end` with those of the neighbouring row that they touch.
void join_rows(std::vector<Run>& runs, size_t a, size_t a_end, size_t b, size_t b_end) {
  while (a < a_end && b < b_end) {
    if (runs[a].label == runs[b].label && runs[a].start < runs[b].end &&
        runs[b].start < runs[a].end) {
      const auto [first, second] = std::minmax({root_of(runs, a), root_of(runs, b)});
      runs[second].parent = first;
    }
    ++(runs[a].end < runs[b].end ? a : b);
  }
}

// The parts whose pixels share a label and touch by their sides, in the order of their first
// pixels.
std::vector<Blob> find_blobs(const Batch& masks, int64_t sample, int32_t background) {
  const Shape& shape = masks.shape(sample);
  MaskRows rows(masks, sample);
  const int axis = rows.axis();
  std::vector<Run> runs;
  std::vector<size_t> first_runs = {0};  // Where each row's runs begin, and where the last end.
  for (int64_t r = 0; r < rows.count(); ++r) {
    const std::span<const double> row = rows[r];
    for (int64_t start = 0, end = 0; start < rows.length(); start = end) {
      const double label = row[start];
      require_fit(std::abs(label) <= INT32_MAX, "the label ", label, " is no int32");
      while (end < rows.length() && row[end] == label) ++end;
      if (label != background)
        runs.push_back({start, end, static_cast<int32_t>(label), runs.size()});
    }
    first_runs.push_back(runs.size());
    for (int64_t d = axis - 1, step = 1; d >= 0; step *= shape[d--]) {
      if (r / step % shape[d] == 0) continue;
      join_rows(runs, first_runs[r], runs.size(), first_runs[r - step], first_runs[r - step + 1]);
    }
  }

  std::vector<Blob> blobs;
  std::vector<size_t> blob_of_root(runs.size());
  for (int64_t r = 0; r < rows.count(); ++r) {
    Shape start = Shape::zeros(shape.rank());
    for (int64_t d = axis - 1, rest = r; d >= 0; rest /= shape[d--]) start[d] = rest % shape[d];
    for (size_t k = first_runs[r]; k < first_runs[r + 1]; ++k) {
      start[axis] = runs[k].start;
      const size_t root = root_of(runs, k);
      if (root == k) {
        blob_of_root[k] = blobs.size();
        blobs.push_back({runs[k].label, start, start});
      }
      Blob& blob = blobs[blob_of_root[root]];
      for (int d = 0; d < shape.rank(); ++d) {
        blob.start[d] = std::min(blob.start[d], start[d]);
        blob.end[d] = std::max(blob.end[d], d == axis ? runs[k].end : start[d] + 1);
      }
    }
  }
  return blobs;
}

// One sample's labels of the foreground, with their weights.
struct Classes {
  int32_t background = 0;
  std::optional<std::map<int32_t, double>> weights;  // Without them, all other labels are alike.

  double weight_of(int32_t label) const {
    if (!weights) return 1;
    return weights->contains(label) ? weights->at(label) : 0;
  }
};

class Picker {
 public:
  explicit Picker(const RunContext& ctx)
      : ctx_(ctx),
        background_(ctx.numbers("background")),
        classes_(ctx.numbers("classes")),
        weights_(ctx.numbers("class_weights")),
        probability_(ctx.numbers("foreground_prob")),
        threshold_(ctx.numbers("threshold")) {}

  Blob pick(int64_t sample) const {
    const Shape& shape = ctx_.input().shape(sample);
    require_fit(std::ranges::max(shape) <= INT32_MAX, "the mask ", shape, " is too large");
    const Classes classes = classes_of(sample);
    const std::span<const double> least =
        threshold_ ? threshold_.list(sample) : std::span<double>();
    require(least.size() <= 1 || std::ssize(least) == shape.rank(), "argument 'threshold' has ",
            least.size(), " values, expected 1 or one for each of the ", shape.rank(), " axes");
    const Blob whole = {classes.background, Shape::zeros(shape.rank()), shape};
    Random random = ctx_.random(sample);
    if (random.uniform() >= probability_.number(sample)) return whole;

    std::vector<Blob> blobs = find_blobs(ctx_.input(), sample, classes.background);
    std::erase_if(blobs, [&](const Blob& blob) {
      for (int d = 0; !least.empty() && d < shape.rank(); ++d) {
        if (blob.end[d] - blob.start[d] < least[d % least.size()]) return true;
      }
      return classes.weight_of(blob.label) == 0;
    });
    if (blobs.empty()) return whole;
    if (!ctx_.args().flag("ignore_class")) {
      const int32_t label = draw_class(blobs, classes, random);
      std::erase_if(blobs, [&](const Blob& blob) { return blob.label != label; });
    }
    int64_t count = std::ssize(blobs);
    if (ctx_.args().has("k_largest")) {
      std::ranges::stable_sort(blobs, std::greater(), &Blob::volume);
      count = std::min(count, ctx_.args().integer("k_largest"));
    }
    return blobs[random.below(count)];
  }

 private:
  Classes classes_of(int64_t sample) const {
    Classes made = {.background =
                        background_ ? static_cast<int32_t>(background_.integer(sample)) : 0};
    if (!classes_ && !weights_) return made;
    const std::span<const double> weights = weights_ ? weights_.list(sample) : std::span<double>();
    std::vector<int32_t> labels;
    if (classes_) {
      labels.assign(classes_.list(sample).begin(), classes_.list(sample).end());
      require(!weights_ || weights.size() == labels.size(), "argument 'class_weights' has ",
              weights.size(), " values, expected one for each of the ", labels.size(), " classes");
    }
    for (int32_t label = 1; labels.size() < weights.size(); ++label) {
      if (label != made.background) labels.push_back(label);
    }
    if (std::ranges::count(labels, made.background) != 0) {
      require(!background_, "argument 'background' is ", made.background, ", one of the 'classes'");
      made.background = std::ranges::min(labels) - 1;
    }
    made.weights.emplace();
    for (size_t k = 0; k < labels.size(); ++k)
      (*made.weights)[labels[k]] += weights_ ? weights[k] : 1;
    return made;
  }

  static int32_t draw_class(std::span<const Blob> blobs, const Classes& classes, Random& random) {
    std::map<int32_t, double> present;
    for (const Blob& blob : blobs) present[blob.label] = classes.weight_of(blob.label);
    std::vector<double> weights;
    std::ranges::copy(std::views::values(present), std::back_inserter(weights));
    return std::ranges::next(present.begin(), draws::weighted_index(random, weights))->first;
  }

  const RunContext& ctx_;
  Numbers background_;
  Numbers classes_;
  Numbers weights_;
  Numbers probability_;
  Numbers threshold_;
};

void run(RunContext& ctx) {
  const Batch& masks = ctx.input();
  require(masks.rank() > 0, "the masks are scalars, which have no coordinates");
  if (is_floating(masks.dtype())) {
    fail(Status::kWrongType, "the masks are ", masks.dtype(), ", expected integers; see 'cast'");
  }
  const Picker picker(ctx);
  const std::string& format = ctx.args().string("format");
  const bool is_joined = format == "box";
  const bool gives_ends = format != "anchor_shape";
  const auto vector_shape = [&](int64_t) {
    return Shape{is_joined ? 2 * masks.rank() : masks.rank()};
  };
  const Batch& starts = ctx.add_output({DType::kInt32, 1}, vector_shape);
  const Batch& ends = is_joined ? starts : ctx.add_output({DType::kInt32, 1}, vector_shape);
  const int first_end = is_joined ? masks.rank() : 0;
  std::vector<int32_t> labels(ctx.size());
  ctx.for_each_sample_in_parallel([&](int64_t i) {
    const Blob blob = picker.pick(i);
    labels[i] = blob.label;
    for (int d = 0; d < masks.rank(); ++d) {
      starts.data<int32_t>(i)[d] = blob.start[d];
      ends.data<int32_t>(i)[first_end + d] = blob.end[d] - (gives_ends ? 0 : blob.start[d]);
    }
  });
  if (!ctx.args().flag("output_class")) return;
  const Batch& classes = ctx.add_output({DType::kInt32, 0}, [](int64_t) { return Shape(); });
  ctx.for_each_sample([&](int64_t i) { *classes.data<int32_t>(i) = labels[i]; });
}

void check_args(const GivenArgs& given) {
  if (!given.values.flag("ignore_class")) return;
  require(
      !given.has("classes") && !given.has("class_weights") && !given.values.flag("output_class"),
      "argument 'ignore_class' cannot be combined with 'classes', 'class_weights' or "
      "'output_class'");
}

ArgSpec labels_arg(const char* name, const char* doc, size_t max_count) {
  return {.name = name,
          .type = ArgType::kInt,
          .doc = doc,
          .per_sample = true,
          .max_count = max_count,
          .min = -INT32_MAX,
          .max = INT32_MAX};
}

const Registration kRandomObjectBbox(
    Schema("segmentation.random_object_bbox",
           "Draws a class that is in the mask, and then one of its objects, and gives the box "
           "around that. An object is pixels of one label that touch by their sides. Where there "
           "is none, the box is the whole mask.")
        .input({.name = "masks", .doc = "Labels of an integer type, of any rank."})
        .output({.name = "anchor", .doc = "Where the box starts: int32, a value for each axis."})
        .output({.name = "shape",
                 .doc = "Its extents, or one past its end; see `format`.",
                 .only_if = "format!=box"})
        .output({.name = "labels",
                 .doc = "The object's label or the background's, as an int32 scalar.",
                 .only_if = "output_class"})
        .arg({.name = "format",
              .type = ArgType::kString,
              .doc = "Whether the second output is the box's shape or its end. With `box`, the end "
                     "follows the start in the first output.",
              .default_value = "anchor_shape",
              .choices = {"anchor_shape", "start_end", "box"}})
        .arg({.name = "foreground_prob",
              .type = ArgType::kFloat,
              .doc = "The probability of looking for an object at all.",
              .default_value = 1.0,
              .per_sample = true,
              .min = 0,
              .max = 1})
        .arg(labels_arg("background", "Its label: by default 0, or one below `classes` with 0.", 1))
        .arg(labels_arg("classes", "The labels to draw from. By default all others.", kAnyCount))
        .arg({.name = "class_weights",
              .type = ArgType::kFloat,
              .doc = "How likely each of `classes` is, or without those the labels from 1 on.",
              .per_sample = true,
              .max_count = kAnyCount,
              .min = 0})
        .arg({.name = "ignore_class",
              .type = ArgType::kBool,
              .doc = "Draws among all the objects at once.",
              .default_value = false})
        .arg(integers_arg("threshold", "A box's least extent: one value, or one for each axis.", 0,
                          kLargestIndex, /*per_sample=*/true))
        .arg({.name = "k_largest",
              .type = ArgType::kInt,
              .doc = "Draws among so many of the largest boxes.",
              .min = 1})
        .arg({.name = "output_class",
              .type = ArgType::kBool,
              .doc = "Adds the output `labels`.",
              .default_value = false})
        .random()
        .check(check_args)
        .cpu(run));

}  // namespace
}  // namespace feedline::segmentation
