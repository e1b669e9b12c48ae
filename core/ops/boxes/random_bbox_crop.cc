// `random_bbox_crop`: SSD's random window, which must overlap the boxes well enough.
#include "op/common_args.h"
#include "ops/boxes/box.h"
#include "ops/boxes/rows.h"

namespace feedline::boxes {
namespace {

// Ends the search for a window that cannot exist.
constexpr int64_t kDefaultTotalAttempts = 100'000;

// Along x, y and z. A flat image has a depth of 1, and its boxes span all of that.
using Vector = std::array<double, 3>;

struct Region {
  Vector start = {0, 0, 0};
  Vector end = {1, 1, 1};

  double volume() const { return (end[0] - start[0]) * (end[1] - start[1]) * (end[2] - start[2]); }

  Region within(const Region& other) const {
    Region part;
    for (int d = 0; d < 3; ++d) {
      part.start[d] = std::clamp(start[d], other.start[d], other.end[d]);
      part.end[d] = std::clamp(end[d], part.start[d], other.end[d]);
    }
    return part;
  }
};

// Which column holds each of a box's numbers.
class BoxLayout {
 public:
  BoxLayout(const Args& args, int rank) : rank_(rank), text_(text_of(args, "bbox_layout")) {
    const std::string starts = std::string("xyz", rank);
    const std::string corners = starts + std::string("XYZ", rank);
    const std::string sizes = starts + std::string("WHD", rank);
    if (text_.empty()) text_ = args.flag("ltrb") ? corners : sizes;
    has_sizes_ = std::ranges::is_permutation(text_, sizes);
    require(has_sizes_ || std::ranges::is_permutation(text_, corners),
            "argument 'bbox_layout' is '", text_, "', expected the letters of '", corners,
            "' or of '", sizes, "'");
  }

  Region read(const double* numbers) const {
    Region box;
    for (int d = 0; d < rank_; ++d) {
      box.start[d] = numbers[text_.find("xyz"[d])];
      box.end[d] = numbers[end_column(d)] + (has_sizes_ ? box.start[d] : 0);
    }
    return box;
  }

  void write(const Region& box, float* numbers) const {
    for (int d = 0; d < rank_; ++d) {
      numbers[text_.find("xyz"[d])] = static_cast<float>(box.start[d]);
      numbers[end_column(d)] = static_cast<float>(box.end[d] - (has_sizes_ ? box.start[d] : 0));
    }
  }

 private:
  size_t end_column(int d) const { return text_.find((has_sizes_ ? "WHD" : "XYZ")[d]); }

  int rank_;
  std::string text_;
  bool has_sizes_ = false;
};

struct Window {
  Region relative;
  Vector anchor = {0, 0, 0};  // These two are the outputs.
  Vector shape = {1, 1, 1};
};

// In pixels, as far as the arguments give them.
struct Extents {
  Vector image = {1, 1, 1};
  Vector crop = {1, 1, 1};
};

// Draws windows of the size and proportions that the arguments ask for.
class Proposals {
 public:
  Proposals(const RunContext& ctx, int rank)
      : rank_(rank),
        input_shape_(ctx.numbers("input_shape")),
        crop_shape_(ctx.numbers("crop_shape")),
        scaling_(ctx.args().floats("scaling")),
        ratios_(ctx.args().floats("aspect_ratio")),
        layout_(text_of(ctx.args(), "shape_layout")) {
    const std::string axes("WHD", rank);
    if (layout_.empty()) layout_ = axes;
    require(std::ranges::all_of(axes, [&](char a) { return std::ranges::count(layout_, a) == 1; }),
            "argument 'shape_layout' is '", layout_, "', expected the letters of '", axes, "'");
    require(rank == 3 || ratios_.size() == 2,
            "argument 'aspect_ratio' has 6 values, expected 2 for flat boxes");
  }

  bool has_fixed_shape() const { return static_cast<bool>(crop_shape_); }

  Extents extents_of(int64_t sample) const {
    Extents extents;
    if (input_shape_) extents.image = extents_in(input_shape_.list(sample), "input_shape");
    if (crop_shape_) extents.crop = extents_in(crop_shape_.list(sample), "crop_shape");
    return extents;
  }

  // Nothing if the window's proportions turn out wrong.
  std::optional<Window> draw(const Extents& extents, Random& random) const {
    const auto& [image, crop] = extents;
    Window window;
    if (crop_shape_) {
      for (int d = 0; d < rank_; ++d) {
        const double room = image[d] - crop[d];
        window.anchor[d] = std::min(room, 0.0) + random.below(std::abs(room) + 1);
        window.shape[d] = crop[d];
        window.relative.start[d] = window.anchor[d] / image[d];
        window.relative.end[d] = (window.anchor[d] + crop[d]) / image[d];
      }
      return window;
    }
    Vector pixels = {};
    for (int d = 0; d < rank_; ++d) {
      pixels[d] = image[d] * (scaling_[0] + (scaling_[1] - scaling_[0]) * random.uniform());
    }
    if (!settle_ratios(pixels)) return std::nullopt;
    double excess = 1;
    for (int d = 0; d < rank_; ++d) excess = std::max(excess, pixels[d] / image[d]);
    for (int d = 0; d < rank_; ++d) {
      // In whole steps of a float near 1, so that anchor and shape never add up to more than 1.
      const auto rounded = [](double share) { return std::floor(share * 0x1p24) * 0x1p-24; };
      window.shape[d] = rounded(pixels[d] / image[d] / excess);
      if (!(window.shape[d] > 0)) return std::nullopt;
      window.anchor[d] = rounded((1 - window.shape[d]) * random.uniform());
      window.relative.start[d] = window.anchor[d];
      window.relative.end[d] = window.anchor[d] + window.shape[d];
    }
    return window;
  }

 private:
  Vector extents_in(std::span<const double> shape, const char* name) const {
    // A crop's shape may leave out the channels of a layout such as HWC.
    const size_t needed = layout_.find_last_of("WHD") + 1;
    require(shape.size() >= needed && shape.size() <= layout_.size(), "argument '", name, "' has ",
            shape.size(), " values, expected one for each axis of the shape_layout '", layout_,
            "'; for an image's own shape, write shape_layout='HWC'");
    Vector extents = {1, 1, 1};
    for (int d = 0; d < rank_; ++d) extents[d] = shape[layout_.find("WHD"[d])];
    return extents;
  }

  // A range of one ratio is met by changing the extents, of which the largest stays as large. Says
  // whether all ratios are then in their ranges.
  bool settle_ratios(Vector& extents) const {
    constexpr std::pair<int, int> kPairs[] = {{0, 1}, {0, 2}, {1, 2}};
    constexpr double kSlack = 1 + 1e-6;
    const size_t pairs = rank_ == 2 ? 1 : 3;
    const auto least = [&](size_t pair) { return ratios_[2 * pair % ratios_.size()]; };
    const auto most = [&](size_t pair) { return ratios_[2 * pair % ratios_.size() + 1]; };
    const double largest = std::ranges::max(extents);
    for (size_t k = 0; k < pairs; ++k) {
      if (least(k) == most(k)) extents[kPairs[k].second] = extents[kPairs[k].first] / least(k);
    }
    const double growth = largest / std::ranges::max(extents);
    for (double& extent : extents) extent *= growth;
    for (size_t k = 0; k < pairs; ++k) {
      const double ratio = extents[kPairs[k].first] / extents[kPairs[k].second];
      if (!(ratio * kSlack >= least(k) && ratio <= most(k) * kSlack)) return false;
    }
    return true;
  }

  int rank_;
  Numbers input_shape_;
  Numbers crop_shape_;
  std::span<const double> scaling_;
  std::span<const double> ratios_;
  std::string layout_;
};

// Judges windows by the boxes that they hold.
class Search {
 public:
  explicit Search(const RunContext& ctx)
      : ctx_(ctx),
        thresholds_(ctx.args().floats("thresholds")),
        by_iou_(ctx.args().string("threshold_type") == "iou"),
        needs_all_(ctx.args().flag("all_boxes_above_threshold")) {
    const Args& args = ctx.args();
    if (args.has("bbox_prune_threshold")) least_share_ = args.floats("bbox_prune_threshold")[0];
  }

  bool keeps(const Region& window, const Region& box) const {
    if (least_share_) {
      const double inside = box.within(window).volume();
      return inside > 0 && inside >= *least_share_ * box.volume();
    }
    for (int d = 0; d < 3; ++d) {
      const double centre = (box.start[d] + box.end[d]) / 2;
      if (centre < window.start[d] || centre >= window.end[d]) return false;
    }
    return true;
  }

  // Nothing if the image is not to be cropped.
  std::optional<Window> find(const Proposals& proposals, std::span<const Region> boxes,
                             int64_t sample) const {
    const Extents extents = proposals.extents_of(sample);
    Random random = ctx_.random(sample);
    const Args& args = ctx_.args();
    const int64_t given_total = args.integer("total_num_attempts");
    const int64_t total = given_total < 0 ? kDefaultTotalAttempts : given_total;
    const int64_t in_a_row = args.integer("num_attempts");
    const bool may_leave = args.flag("allow_no_crop") && !proposals.has_fixed_shape();
    std::optional<Window> best;
    std::pair<bool, double> best_score = {false, -1};
    size_t choice = 0;
    for (int64_t attempt = 0; attempt < total; ++attempt) {
      if (attempt % in_a_row == 0) choice = random.below(std::ssize(thresholds_) + may_leave);
      if (choice == thresholds_.size()) return std::nullopt;
      if (const CancelFlag* cancelled = ctx_.work().cancelled()) check_not_cancelled(*cancelled);
      const std::optional<Window> window = proposals.draw(extents, random);
      if (!window) continue;
      if (boxes.empty()) return window;
      // Most windows fail, and a box or two show that they are neither good enough nor the best.
      const auto is_useless = [&](const Region& box) {
        const double share = overlap(window->relative, {&box, 1});
        return share < thresholds_[choice] && share <= best_score.second;
      };
      if (needs_all_ && best_score.first && std::ranges::any_of(boxes, is_useless)) continue;
      const auto is_kept = [&](const Region& box) { return keeps(window->relative, box); };
      const std::pair score(std::ranges::any_of(boxes, is_kept), overlap(window->relative, boxes));
      if (score.first && score.second >= thresholds_[choice]) return window;
      if (score > best_score) std::tie(best, best_score) = std::pair(window, score);
    }
    if (!args.flag("quiet")) {
      ctx_.warn("attempts",
                cat("no window met the conditions in ", total, " attempts, so a sample ",
                    best ? "has the best one that was found" : "is not cropped",
                    "; quiet=true accepts that"));
    }
    return best;
  }

 private:
  // That of the box which decides: the worst, or the best if one is enough.
  double overlap(const Region& window, std::span<const Region> boxes) const {
    double deciding = needs_all_ ? 1 : 0;
    for (const Region& box : boxes) {
      const double inside = box.within(window).volume();
      const double whole = box.volume() + (by_iou_ ? window.volume() - inside : 0);
      const double share = inside > 0 ? inside / whole : 0;
      deciding = needs_all_ ? std::min(deciding, share) : std::max(deciding, share);
    }
    return deciding;
  }

  const RunContext& ctx_;
  std::span<const double> thresholds_;
  bool by_iou_;
  bool needs_all_;
  std::optional<double> least_share_;
};

// 2 for flat boxes and 3 for those in a volume.
int rank_of_boxes(RunContext& ctx) {
  const std::string layout = text_of(ctx.args(), "bbox_layout");
  if (!layout.empty()) return layout.size() == 6 ? 3 : 2;
  int64_t columns = 0;
  ctx.for_each_sample([&](int64_t i) {
    if (columns != 4 && columns != 6) columns = ctx.input().shape(i)[1];
  });
  if (columns == 0) ctx.note_type_guessed();
  return columns == 6 ? 3 : 2;
}

// Clipped to the image.
std::vector<Region> read_boxes(const RunContext& ctx, int64_t sample, const BoxLayout& layout,
                               int rank) {
  constexpr double kRoundingError = 1e-3;
  const Shape& shape = ctx.input().shape(sample);
  require_fit(shape[0] == 0 || shape[1] == 2 * rank, "the boxes have the shape ", shape,
              ", expected ", 2 * rank, " numbers for each box");
  const std::vector<double> values = values_of(ctx.input(), sample);
  std::vector<Region> boxes;
  for (int64_t k = 0; k < shape[0]; ++k) {
    const Region box = layout.read(&values[k * 2 * rank]);
    const Box flat = {box.start[0], box.start[1], box.end[0], box.end[1]};
    require_fit(std::isfinite(box.volume()), "box ", k, " holds a number that is not finite");
    require_fit(!is_in_pixels(flat.right, flat.bottom), "box ", k, " seems to be in pixels",
                kHowToMakeRelative);
    warn_if_inverted(ctx, {&flat, 1}, "write bbox_layout='xyWH'");
    if (std::ranges::min(box.start) < -kRoundingError ||
        std::ranges::max(box.end) > 1 + kRoundingError) {
      ctx.warn("outside", "some boxes reach outside their image, and are clipped to it");
    }
    boxes.push_back(box.within({}));
  }
  return boxes;
}

Region seen_from(const Region& window, Region box) {
  box = box.within(window);
  for (int d = 0; d < 3; ++d) {
    const double extent = window.end[d] - window.start[d];
    box.start[d] = (box.start[d] - window.start[d]) / extent;
    box.end[d] = (box.end[d] - window.start[d]) / extent;
  }
  return box;
}

void run(RunContext& ctx) {
  require(ctx.input().rank() == 2, "the boxes have rank ", ctx.input().rank(),
          ", expected the shape [boxes, 4]");
  const int rank = rank_of_boxes(ctx);
  const BoxLayout layout(ctx.args(), rank);
  const Proposals proposals(ctx, rank);
  const Search search(ctx);
  const auto vector_shape = [&](int64_t) { return Shape{rank}; };
  const Batch& anchors = ctx.add_output({DType::kFloat32, 1}, vector_shape);
  const Batch& shapes = ctx.add_output({DType::kFloat32, 1}, vector_shape);
  std::vector<std::vector<Region>> kept(ctx.size());
  Rows rows(ctx.size());
  const auto crop = [&](int64_t i) {
    const std::vector<Region> boxes = read_boxes(ctx, i, layout, rank);
    if (ctx.num_inputs() > 1) require_row_for_each_box(ctx.input(1), i, boxes.size(), "labels");
    const std::optional<Window> found = search.find(proposals, boxes, i);
    const Window window = found.value_or(Window());
    std::copy_n(window.anchor.begin(), rank, anchors.data<float>(i));
    std::copy_n(window.shape.begin(), rank, shapes.data<float>(i));
    for (int32_t k = 0; k < std::ssize(boxes); ++k) {
      if (found && !search.keeps(window.relative, boxes[k])) continue;
      kept[i].push_back(seen_from(window.relative, boxes[k]));
      rows[i].push_back(k);
    }
  };
  // An attempt takes about as long as touching this many bytes, and some rounds of them fail.
  constexpr int64_t kAttemptCost = 256;
  const int64_t in_a_row = std::min(ctx.args().integer("num_attempts"), kDefaultTotalAttempts);
  ctx.for_each_sample_in_parallel(crop, [&](int64_t) { return kAttemptCost * in_a_row; });
  const Batch& boxes = ctx.add_output(
      {DType::kFloat32, 2}, [&](int64_t i) { return Shape{std::ssize(kept[i]), 2 * rank}; });
  ctx.for_each_sample([&](int64_t i) {
    for (int64_t k = 0; k < std::ssize(kept[i]); ++k) {
      layout.write(kept[i][k], boxes.data<float>(i) + k * 2 * rank);
    }
  });
  if (ctx.num_inputs() > 1) add_rows(ctx, ctx.input(1), rows);
  if (ctx.args().flag("output_bbox_indices")) add_indices(ctx, rows);
}

void check_args(const GivenArgs& given) {
  const Args& args = given.values;
  given.at_most_one_of({"bbox_layout", "ltrb"});
  given.at_most_one_of({"crop_shape", "scaling"});
  given.at_most_one_of({"crop_shape", "aspect_ratio"});
  if (given.has("crop_shape")) {
    require(given.has("input_shape"), "argument 'crop_shape' needs 'input_shape'");
    require(!given.has("allow_no_crop") || !args.flag("allow_no_crop"),
            "argument 'allow_no_crop' cannot be true with 'crop_shape'");
  }
  if (!given.has("input_shape")) given.warn_if_given("shape_layout", "without 'input_shape'");
  require(args.integer("total_num_attempts") != 0,
          "argument 'total_num_attempts' is 0, expected at least 1, or -1");
  for (const char* name : {"scaling", "aspect_ratio"}) {
    const Value::Floats& ends = args.floats(name);
    bool is_valid = ends.size() == 2 || ends.size() == 6;
    for (size_t k = 0; is_valid && k < ends.size(); k += 2) {
      is_valid = ends[k] <= ends[k + 1] && ends[k + 1] > 0;
    }
    require(is_valid, "argument '", name, "' is (", join(ends),
            "), expected pairs of a least value and a greatest one, which is above 0");
  }
}

ArgSpec shape_arg(const char* name, const char* doc) {
  return {.name = name,
          .type = ArgType::kInt,
          .doc = doc,
          .per_sample = true,
          .min_count = 2,
          .max_count = 4,
          .min = 1,
          .max = 1 << 24};
}

ArgSpec flag_arg(const char* name, const char* doc, bool by_default) {
  return {.name = name, .type = ArgType::kBool, .doc = doc, .default_value = by_default};
}

const Registration kRandomBboxCrop(
    Schema("random_bbox_crop",
           "Draws a window that overlaps the boxes well enough and keeps at least one, as SSD "
           "does, and gives the boxes as they are in that window. Give `anchor` and `shape` to "
           "decoders.image_slice or `slice`. An image with no boxes takes any window.")
        .input({.name = "boxes",
                .doc = "Relative to the image, of shape [boxes, 4], or [boxes, 6] in a volume."})
        .input({.name = "labels", .doc = "One for each box.", .optional = true})
        .output({.name = "anchor",
                 .doc = "The window's x and y as float32: relative, or in pixels with "
                        "`crop_shape`."})
        .output({.name = "shape", .doc = "Its width and height, in the same way."})
        .output({.name = "boxes",
                 .doc = "Those that are kept, clipped to the window and relative to it."})
        .output({.name = "labels", .doc = "Their labels.", .only_if = "labels"})
        .output({.name = "indices",
                 .doc = "Their places in the input, as int32.",
                 .only_if = "output_bbox_indices"})
        .arg({.name = "thresholds",
              .type = ArgType::kFloat,
              .doc = "The least overlap is drawn from these.",
              .default_value = 0.0,
              .max_count = kAnyCount,
              .min = 0,
              .max = 1})
        .arg({.name = "threshold_type",
              .type = ArgType::kString,
              .doc = "The overlap is the intersection over the union, or over the box.",
              .default_value = "iou",
              .choices = {"iou", "overlap"}})
        .arg(flag_arg("all_boxes_above_threshold", "If false, one box's overlap is enough.", true))
        .arg(flag_arg("allow_no_crop",
                      "Leaving the image whole is drawn as one more threshold, unless there is a "
                      "`crop_shape`.",
                      true))
        .arg({.name = "scaling",
              .type = ArgType::kFloat,
              .doc = "The range of each side, as a share of the image's.",
              .default_value = Value::Floats{1, 1},
              .min_count = 2,
              .max_count = 2,
              .min = 0,
              .max = 1})
        .arg({.name = "aspect_ratio",
              .type = ArgType::kFloat,
              .doc = "The range of width over height: in pixels with `input_shape`, and otherwise "
                     "in shares. A volume may have three ranges, for x/y, x/z and y/z.",
              .default_value = Value::Floats{1, 1},
              .min_count = 2,
              .max_count = 6,
              .min = 0})
        .arg(shape_arg("input_shape", "The image's extents."))
        .arg(shape_arg("crop_shape", "The window's, in place of `scaling` and `aspect_ratio`."))
        .arg(text_arg("shape_layout", "The axes of those two. By default `WH` or `WHD`."))
        .arg(text_arg("bbox_layout",
                      "A letter for each of a box's numbers: x, y and z for its start, and X, Y "
                      "and Z for its end or W, H and D for its size. By default `xyXY` or "
                      "`xyzXYZ`."))
        .arg(flag_arg("ltrb", "If false, the same as the `bbox_layout` `xyWH`.", true))
        .arg({.name = "bbox_prune_threshold",
              .type = ArgType::kFloat,
              .doc = "A box is kept if this share of it lies in the window. By default it is kept "
                     "if its centre does.",
              .min = 0,
              .max = 1})
        .arg({.name = "num_attempts",
              .type = ArgType::kInt,
              .doc = "How many windows are tried before another threshold is drawn.",
              .default_value = 1,
              .min = 1})
        .arg({.name = "total_num_attempts",
              .type = ArgType::kInt,
              .doc = "After so many the best window is taken, with a warning. -1 means 100,000.",
              .default_value = -1,
              .min = -1})
        .arg(flag_arg("quiet", "Leaves out that warning.", false))
        .arg(flag_arg("output_bbox_indices", "Adds the output `indices`.", false))
        .random()
        .check(check_args)
        .cpu(run));

}  // namespace
}  // namespace feedline::boxes
