// `box_encoder`: SSD's targets, a box and a label for each anchor.
#include "ops/boxes/box_encoder.h"

#include <bit>
#include <mutex>

#include "base/avx2.h"
#include "ops/boxes/box.h"

namespace feedline::boxes {
namespace {

constexpr int64_t kRows = sizeof(Shaped) / sizeof(float);

// Nothing if it has no area that a float can hold.
std::optional<Shaped> shaped(const Box& box) {
  constexpr double kLargest = 1e15;
  for (const double number : {box.left, box.top, box.right, box.bottom}) {
    if (!(std::abs(number) < kLargest)) return std::nullopt;
  }
  Shaped made = {static_cast<float>(box.left), static_cast<float>(box.top),
                 static_cast<float>(box.right), static_cast<float>(box.bottom)};
  if (!(made.width() > 0 && made.width() * made.height() > 0)) return std::nullopt;
  made.log_width = std::log(made.width());
  made.log_height = std::log(made.height());
  return made;
}

Box anchor_at(const Value::Floats& numbers, size_t k) {
  return {numbers[4 * k], numbers[4 * k + 1], numbers[4 * k + 2], numbers[4 * k + 3]};
}

Encoding encoding_of(const RunContext& ctx) {
  const Args& args = ctx.args();
  const Value::Floats& numbers = args.floats("anchors");
  const auto count = static_cast<int32_t>(numbers.size() / 4);
  const Batch table = ctx.kept_table({DType::kFloat32, 2}, {kRows, count}, [&](std::byte* bytes) {
    auto* rows = reinterpret_cast<float*>(bytes);
    for (int32_t k = 0; k < count; ++k) {
      const auto members = std::bit_cast<std::array<float, kRows>>(*shaped(anchor_at(numbers, k)));
      for (int64_t row = 0; row < kRows; ++row) rows[row * count + k] = members[row];
    }
  });
  Encoding encoding = {.anchors = table.data<float>(0),
                       .count = count,
                       .criteria = static_cast<float>(args.floats("criteria")[0]),
                       .gives_offsets = args.flag("offset")};
  std::ranges::copy(args.floats("means"), encoding.means);
  std::ranges::copy(args.floats("stds"), encoding.stds);
  return encoding;
}

// Writes the box's overlap with each anchor, and gives the greatest.
float find_overlaps(const Encoding encoding, const Shaped box, float* __restrict shares) {
  int32_t most = 0;  // Floats that are not negative have the order of their bits.
  for (int32_t k = 0; k < encoding.count; ++k) {
    shares[k] = overlap(box, encoding.anchor(k));
    most = std::max(most, std::bit_cast<int32_t>(shares[k]));
  }
  return std::bit_cast<float>(most);
}

// The loops over the anchors are the inner ones, and vectorize.
void encode(const Encoding& encoding, const Labelled* boxes, const EncodedSample& sample) {
  const int32_t count = encoding.count;
  std::vector<float> shares(count);
  std::vector<int32_t> most(count);
  std::vector<int32_t> matches(count);
  for (int32_t b = 0; b < sample.end - sample.first; ++b) {
    with_avx2([&encoding, box = boxes[sample.first + b].box, b, count, shares = shares.data(),
               most = most.data(), matches = matches.data()] {
      const float greatest = find_overlaps(encoding, box, shares);
      if (greatest == 0) return;
      int32_t best_anchor = count - 1;
      while (shares[best_anchor] != greatest) --best_anchor;
      shares[best_anchor] = kForcedOverlap;
      const int32_t own = b;
      for (int32_t k = 0, end = count; k < end; ++k) {
        const auto bits = std::bit_cast<int32_t>(shares[k]);
        const int32_t before = matches[k];
        matches[k] = bits >= most[k] ? own : before;
        most[k] = std::max(most[k], bits);
      }
    });
  }
  for (int32_t k = 0; k < count; ++k) {
    const bool is_matched = std::bit_cast<float>(most[k]) > encoding.criteria;
    const Labelled* match = is_matched ? &boxes[sample.first + matches[k]] : nullptr;
    encoding.write(k, is_matched ? &match->box : nullptr, sample.boxes + int64_t{4} * k);
    sample.labels[k] = is_matched ? match->label : 0;
  }
}

// The box around all the anchors, which the node works out once.
struct Reach {
  std::once_flag is_known;
  Box box = {HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
};

const Box& reach_of_anchors(const RunContext& ctx) {
  Reach& reach = *static_cast<Reach*>(ctx.node_state());
  const Value::Floats& numbers = ctx.args().floats("anchors");
  std::call_once(reach.is_known, [&] {
    for (size_t k = 0; k < numbers.size() / 4; ++k) {
      const Box a = anchor_at(numbers, k);
      const Box b = reach.box;
      reach.box = {std::min(a.left, b.left), std::min(a.top, b.top), std::max(a.right, b.right),
                   std::max(a.bottom, b.bottom)};
    }
  });
  return reach.box;
}

// Appends the sample's boxes that can be matched.
void add_boxes_of(const RunContext& ctx, int64_t sample, std::vector<Labelled>& all) {
  const Box& reach = reach_of_anchors(ctx);
  const std::vector<Box> boxes = boxes_of(ctx.input(), sample, Format::kCorners);
  const std::vector<double> labels = values_of(ctx.input(1), sample);
  require_fit(labels.size() == boxes.size(), "there are ", labels.size(),
              " labels, expected one for each of the ", boxes.size(), " boxes");
  warn_if_inverted(ctx, boxes, "convert them with boxes.convert");
  for (size_t k = 0; k < boxes.size(); ++k) {
    const Box& box = boxes[k];
    require_fit(std::abs(labels[k]) <= INT32_MAX && labels[k] == std::floor(labels[k]),
                "the label ", labels[k], " is no int32");
    const std::optional<Shaped> usable = shaped(box);
    if (usable && box.left < reach.right && box.top < reach.bottom && box.right > reach.left &&
        box.bottom > reach.top) {
      all.push_back({*usable, static_cast<int32_t>(labels[k])});
    } else {
      ctx.warn("unmatched",
               cat("boxes with no area, or outside all the anchors, are left out, such as (",
                   box.left, ", ", box.top, ", ", box.right, ", ", box.bottom, ")"));
    }
  }
}

void run(RunContext& ctx) {
  const Encoding encoding = encoding_of(ctx);
  const Batch& boxes =
      ctx.add_output({DType::kFloat32, 2}, [&](int64_t) { return Shape{encoding.count, 4}; });
  const Batch& labels =
      ctx.add_output({DType::kInt32, 1}, [&](int64_t) { return Shape{encoding.count}; });
  std::vector<Labelled> all;
  std::vector<EncodedSample> samples(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    const int64_t first = std::ssize(all);
    add_boxes_of(ctx, i, all);
    samples[i] = {first, std::ssize(all), boxes.data<float>(i), labels.data<int32_t>(i)};
  });
  if (ctx.on_gpu()) {
    std::erase_if(samples, [](const EncodedSample& sample) { return sample.boxes == nullptr; });
    return encode_on_stream(encoding, all, samples, ctx.work());
  }
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) { encode(encoding, all.data(), samples[i]); },
      [&](int64_t i) { return boxes.bytes(i) * (1 + samples[i].end - samples[i].first); });
}

void check_args(const GivenArgs& given) {
  const Value::Floats& numbers = given.values.floats("anchors");
  require(numbers.size() % 4 == 0, "argument 'anchors' has ", numbers.size(),
          " values, expected 4 for each anchor");
  for (size_t k = 0; k < numbers.size() / 4; ++k) {
    require(shaped(anchor_at(numbers, k)).has_value(), "argument 'anchors': anchor ", k,
            " has no area, expected left, top, right and bottom");
  }
  require(std::ranges::count(given.values.floats("stds"), 0) == 0, "argument 'stds' holds 0");
  if (given.values.flag("offset")) return;
  for (const char* name : {"means", "stds", "scale"}) given.warn_if_given(name, "without 'offset'");
}

ArgSpec four_floats_arg(const char* name, const char* doc, double by_default) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = Value::Floats(4, by_default),
          .min_count = 4,
          .max_count = 4};
}

Schema schema() {
  Schema made("box_encoder",
              "Makes SSD's targets. Each box takes the anchor that overlaps it most, and each "
              "other anchor takes the box that overlaps it most, if by more than `criteria`. Ties "
              "go to the last. For the GPU, leave the inputs on the host and give `device`.");
  made.make_node_state = [] { return std::make_shared<Reach>(); };
  return made;
}

const Registration kBoxEncoder(
    schema()
        .input({.name = "boxes",
                .doc = "Left, top, right and bottom, in the anchors' units.",
                .on_host = true})
        .input({.name = "labels", .doc = "A whole number for each box.", .on_host = true})
        .output({.name = "boxes",
                 .doc = "float32 of shape [anchors, 4]: the centre, width and height of each "
                        "anchor's box, or of the anchor itself if it has none."})
        .output({.name = "labels", .doc = "int32 of shape [anchors]: the box's label, or 0."})
        .arg({.name = "anchors",
              .type = ArgType::kFloat,
              .doc = "Left, top, right and bottom of each, in one flat list.",
              .required = true,
              .min_count = 4,
              .max_count = kAnyCount})
        .arg({.name = "criteria",
              .type = ArgType::kFloat,
              .doc = "The intersection over the union that a match must exceed.",
              .default_value = 0.5,
              .min = 0,
              .max = 1})
        .arg({.name = "offset",
              .type = ArgType::kBool,
              .doc = "Gives the shift of the centre over the anchor's size, and the logarithm of "
                     "the ratio of the sizes. An anchor with no box gives zeros.",
              .default_value = false})
        .arg(four_floats_arg("means", "They are subtracted from the offsets.", 0))
        .arg(four_floats_arg("stds", "The offsets are then divided by these.", 1))
        .arg({.name = "scale",
              .type = ArgType::kFloat,
              .doc = "A factor for boxes and anchors alike, which cancels out of the offsets.",
              .default_value = 1.0})
        .check(check_args)
        .cpu_and_gpu(run));

}  // namespace
}  // namespace feedline::boxes
