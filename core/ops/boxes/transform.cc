// `boxes.transform` and `boxes.convert`: the same boxes and points in other coordinates.
#include "ops/boxes/box.h"
#include "ops/image/matrix.h"

namespace feedline::boxes {
namespace {

// An affine map, as the two rows of its matrix.
struct Matrix {
  AffineMap at = {1, 0, 0, 0, 1, 0};

  std::pair<double, double> operator()(double x, double y) const {
    return {at[0] * x + at[1] * y + at[2], at[3] * x + at[4] * y + at[5]};
  }
  bool mirrors() const { return at[0] * at[4] < at[1] * at[3]; }
};

// The product of the matrices, which are the inputs after the first.
Matrix matrix_of(const RunContext& ctx, int64_t sample) {
  Matrix whole;
  for (size_t k = 1; k < ctx.num_inputs(); ++k) {
    const Shape& shape = ctx.input(k).shape(sample);
    require_fit(shape == Shape{2, 3} || shape == Shape{6}, "matrix ", k - 1, " has the shape ",
                shape, ", expected ", Shape{2, 3});
    const std::vector<double> next = values_of(ctx.input(k), sample);
    const Matrix before = whole;
    for (int at = 0; at < 6; ++at) {
      const double* row = &next[at - at % 3];
      whole.at[at] = row[0] * before.at[at % 3] + row[1] * before.at[3 + at % 3];
      if (at % 3 == 2) whole.at[at] += row[2];
    }
  }
  return whole;
}

void transform_points(const RunContext& ctx, int64_t sample, const Matrix& matrix,
                      const Size* image, float* out) {
  const Shape& shape = ctx.input().shape(sample);
  const std::vector<double> values = values_of(ctx.input(), sample);
  if (values.empty()) return;
  const int64_t columns = shape[shape.rank() - 1];
  const Value::Ints* order = nullptr;
  if (ctx.args().has("mirrored_order")) {
    order = &ctx.args().integers("mirrored_order");
    require_fit(shape.rank() > 1 && shape[shape.rank() - 2] == std::ssize(*order),
                "the points have the shape ", shape, ", but argument 'mirrored_order' is for ",
                order->size(), " points in each object");
  }
  for (int64_t k = 0; k < std::ssize(values) / columns; ++k, out += columns) {
    int64_t source = k;
    if (order != nullptr && matrix.mirrors()) {
      source += (*order)[k % std::ssize(*order)] - k % std::ssize(*order);
    }
    const double* from = &values[source * columns];
    const auto [x, y] = matrix(from[0], from[1]);
    out[0] = static_cast<float>(x);
    out[1] = static_cast<float>(y);
    if (columns == 2) continue;
    out[2] = static_cast<float>(from[2]);
    const bool is_outside =
        image != nullptr && (x < 0 || y < 0 || x > image->width || y > image->height);
    if (from[2] == 0 || is_outside) std::fill_n(out, 3, 0.0F);
  }
}

void transform(RunContext& ctx) {
  const Format format = format_of(ctx.args());
  const ImageSizes sizes(ctx, "shape");
  const Batch& output = add_floats_like_input(ctx);
  ctx.for_each_sample([&](int64_t i) {
    const Matrix matrix = matrix_of(ctx, i);
    const Size image = sizes ? sizes.of(i) : Size();
    if (holds_points(output.shape(i))) {
      return transform_points(ctx, i, matrix, sizes ? &image : nullptr, output.data<float>(i));
    }
    std::vector<Box> boxes = boxes_of(ctx.input(), i, format);
    warn_unless_pixels(ctx, boxes);
    for (Box& box : boxes) {
      box = box_around(box, matrix);
      if (sizes) box = box.clipped_to(image);
    }
    store(boxes, format, output.data<float>(i));
  });
}

void check_transform(const GivenArgs& given) {
  if (!given.has("mirrored_order")) return;
  Value::Ints order = given.values.integers("mirrored_order");
  std::ranges::sort(order);
  for (int64_t k = 0; k < std::ssize(order); ++k) {
    require(order[k] == k, "argument 'mirrored_order' must hold each number from 0 to ",
            order.size() - 1, " once");
  }
}

const Registration kTransform(
    Schema("boxes.transform",
           "Moves boxes, keypoints or polygons' vertices as an image was moved, by the matrices "
           "that image operators give under `return_matrix`. A box becomes the smallest upright "
           "box around its four corners. Nothing is dropped; see boxes.sanitize.")
        .input({.name = "boxes",
                .doc = "In pixels. The last axis has a box's 4 numbers, or a point's x and y, or "
                       "a keypoint's x, y and visibility. A keypoint of visibility 0 becomes "
                       "(0, 0, 0)."})
        .input({.name = "matrices",
                .doc = "Affine maps of shape [2, 3], in the order in which they are applied.",
                .repeats = true})
        .output({.name = "boxes", .doc = "float32, with the input's shapes and format."})
        .arg(format_arg())
        .args(ImageSizes::args("shape",
                               "The shape of the resulting image. With it, boxes are clipped to "
                               "the image, and keypoints outside it become (0, 0, 0).",
                               false))
        .arg({.name = "mirrored_order",
              .type = ArgType::kInt,
              .doc = "For each of an object's points, the one that takes its place where the map "
                     "mirrors, so that a left eye stays a left eye.",
              .max_count = kAnyCount,
              .min = 0})
        .check(check_transform)
        .cpu(transform));

void convert(RunContext& ctx) {
  const Args& args = ctx.args();
  const ImageSizes sizes(ctx, "shape");
  const Batch& output = add_floats_like_input(ctx);
  ctx.for_each_sample([&](int64_t i) {
    const Size image = sizes ? sizes.of(i) : Size();
    const Size from = args.flag("in_relative") ? image : Size();
    const Size to = args.flag("out_relative") ? image : Size();
    std::vector<Box> boxes = boxes_of(ctx.input(), i, format_of(args, "in_format"));
    warn_if_inverted(ctx, boxes, "write in_format='xywh'");
    for (Box& box : boxes) box = box.scaled(from.width / to.width, from.height / to.height);
    store(boxes, format_of(args, "out_format"), output.data<float>(i));
  });
}

void check_convert(const GivenArgs& given) {
  if (given.values.flag("in_relative") == given.values.flag("out_relative")) {
    return given.warn_if_given("shape", "unless one of 'in_relative' and 'out_relative' is true");
  }
  require(given.has("shape"),
          "argument 'shape' is required to convert between pixels and relative coordinates");
}

const Registration kConvert(
    Schema("boxes.convert",
           "Converts boxes from one format to another, and between pixels and coordinates that "
           "are relative to the image.")
        .input({.name = "boxes", .doc = "The last axis has a box's 4 numbers."})
        .output({.name = "boxes", .doc = "float32, with the input's shapes."})
        .arg(format_arg("in_format", "The input's format."))
        .arg(format_arg("out_format", "The output's format."))
        .arg({.name = "in_relative",
              .type = ArgType::kBool,
              .doc = "In the input, the image spans 0 to 1.",
              .default_value = false})
        .arg({.name = "out_relative",
              .type = ArgType::kBool,
              .doc = "In the output, the image spans 0 to 1.",
              .default_value = false})
        .args(ImageSizes::args("shape", "The image's shape, if only one side is relative.", false))
        .check(check_convert)
        .cpu(convert));

}  // namespace
}  // namespace feedline::boxes
