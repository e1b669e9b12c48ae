#include <algorithm>
#include <array>
#include <cmath>

#include "data/element.h"
#include "ops/boxes/box.h"
#include "ops/boxes/rows.h"
#include "ops/common/live_samples.h"
#include "ops/common/mistakes.h"
#include "ops/image/arguments.h"
#include "ops/image/collage.h"

namespace feedline {
namespace {

using boxes::Box;

void run(RunContext& ctx);

// The inputs after the images.
constexpr size_t kBoxes = 1;
constexpr size_t kLabels = 2;
constexpr size_t kKeypoints = 3;

void check_args(const GivenArgs& given) {
  const auto& range = given.values.floats("center_range");
  require(range[0] <= range[1], "argument 'center_range' is ", range[0], " to ", range[1],
          ", expected the smaller number first");
  if (given.num_inputs <= kBoxes) given.warn_if_given("format", "without boxes");
}

const Registration kMosaic(
    Schema("mosaic",
           "Puts four images around a random point of a canvas, as YOLO does: the sample's own, "
           "and three others of its batch. Nothing is resized, and what sticks out is cut off. "
           "Boxes are moved and clipped, and those with no area left are dropped.")
        .input(image_input())
        .input({.name = "boxes", .doc = "N x 4, in pixels.", .optional = true, .on_host = true})
        .input({.name = "labels",
                .doc = "Of any type, with a row for each box.",
                .optional = true,
                .on_host = true})
        .input({.name = "keypoints",
                .doc = "N x K x 2, with x and y in pixels, or N x K x 3 with a visibility too.",
                .optional = true,
                .on_host = true})
        .output({.name = "images", .doc = "The canvases, in the input's type and layout."})
        .output({.name = "boxes",
                 .doc = "The boxes of all four images, as float32.",
                 .only_if = "boxes",
                 .on_host = true})
        .output({.name = "labels", .doc = "Their rows.", .only_if = "labels", .on_host = true})
        .output({.name = "keypoints",
                 .doc = "Their points, as float32. One with a visibility becomes (0, 0, 0) if it "
                        "is cut off.",
                 .only_if = "keypoints",
                 .on_host = true})
        .arg(required_size_arg("The canvas's height and width, or one number for both. YOLO's is "
                               "twice the images' longer side."))
        .arg({.name = "center_range",
              .type = ArgType::kFloat,
              .doc = "The least and greatest y and x of the point where the images meet, as shares "
                     "of the canvas.",
              .default_value = Value::Floats{0.25, 0.75},
              .min_count = 2,
              .max_count = 2,
              .min = 0,
              .max = 1})
        .arg(gray_fill_arg("the rest of the canvas"))
        .arg(boxes::format_arg())
        .random()
        .check(check_args)
        .reads_across_samples()
        .cpu_and_gpu(run));

// One of the four images.
struct Tile {
  int64_t source;
  int64_t y;  // Where its corner lies, which may be outside the canvas.
  int64_t x;
  Rect seen;  // On the canvas.
};

// Top left, top right, bottom left, bottom right.
using Tiles = std::array<Tile, 4>;

// No sample is taken twice while another has not been taken.
std::array<int64_t, 4> draw_sources(Random& random, int64_t own, std::span<const int64_t> live) {
  std::array<int64_t, 4> sources = {own, -1, -1, -1};
  for (size_t k = 1; k < sources.size(); ++k) {
    const auto taken = std::span(sources).first(k).last(k % live.size());
    int64_t source = 0;
    do {
      source = live[random.below(std::ssize(live))];
    } while (std::ranges::count(taken, source) != 0);
    sources[k] = source;
  }
  std::swap(sources[0], sources[random.below(4)]);
  return sources;
}

// Stored results depend on the order of the draws. They follow the sample's place among the live
// ones, so the result is that of a batch without the others.
Tiles draw_tiles(const RunContext& ctx, int64_t sample, std::span<const int64_t> live,
                 const ImageAxes& canvas) {
  Random random = ctx.random(std::ranges::lower_bound(live, sample) - live.begin());
  const auto& range = ctx.args().floats("center_range");
  const auto draw_within = [&](int64_t side) {
    const double share = range[0] + (range[1] - range[0]) * random.uniform();
    return static_cast<int64_t>(share * static_cast<double>(side));
  };
  const int64_t center_y = draw_within(canvas.y);
  const int64_t center_x = draw_within(canvas.x);
  const std::array<int64_t, 4> sources = draw_sources(random, sample, live);
  Tiles tiles;
  for (size_t k = 0; k < tiles.size(); ++k) {
    const ImageAxes image = extents_of(ctx.input(), sources[k]);
    const int64_t y = k < 2 ? center_y - image.y : center_y;
    const int64_t x = k % 2 == 0 ? center_x - image.x : center_x;
    tiles[k] = {sources[k], y, x,
                intersection({y, x, image.y, image.x}, {0, 0, canvas.y, canvas.x})};
  }
  return tiles;
}

double number_at(const Batch& batch, int64_t sample, int64_t index) {
  return load_as<double>(batch.dtype(), batch.data(sample), index);
}

// A sample's boxes, once they are known to agree with its labels and keypoints.
std::vector<Box> checked_boxes(const RunContext& ctx, int64_t sample) {
  std::vector<Box> all = boxes::boxes_of(ctx.input(kBoxes), sample, boxes::format_of(ctx.args()));
  boxes::warn_unless_pixels(ctx, all);
  for (size_t k = 0; k < all.size(); ++k) {
    require_fit(std::isfinite(all[k].area()), "box ", k, " holds a number that is not finite");
  }
  if (ctx.num_inputs() > kLabels) {
    boxes::require_row_for_each_box(ctx.input(kLabels), sample, all.size(), "labels");
  }
  if (ctx.num_inputs() > kKeypoints) {
    const Shape& shape = ctx.input(kKeypoints).shape(sample);
    boxes::require_row_for_each_box(ctx.input(kKeypoints), sample, all.size(), "keypoints");
    require_fit(all.empty() || (shape.rank() == 3 && boxes::holds_points(shape)),
                "the keypoints have the shape ", shape, ", expected N x K x 2 or N x K x 3");
  }
  return all;
}

using Boxes = std::vector<std::vector<Box>>;  // For each sample.

// A box that can be seen.
struct Object {
  const Tile* tile;
  int64_t row;
  Box box;
};

std::vector<Object> objects_in(const Tiles& tiles, const Boxes& given) {
  std::vector<Object> objects;
  for (const Tile& tile : tiles) {
    const auto moved = [](double at, double shift, double first, double length) {
      return static_cast<float>(std::clamp(at + shift, first, first + length));
    };
    const auto x = [&](double at) { return moved(at, tile.x, tile.seen.x, tile.seen.width); };
    const auto y = [&](double at) { return moved(at, tile.y, tile.seen.y, tile.seen.height); };
    for (int64_t row = 0; row < std::ssize(given[tile.source]); ++row) {
      const auto [left, top, right, bottom] = given[tile.source][row];
      const Box box = {x(left), y(top), x(right), y(bottom)};
      if (box.width() > 0 && box.height() > 0) objects.push_back({&tile, row, box});
    }
  }
  return objects;
}

using Objects = std::vector<std::vector<Object>>;  // For each sample.

// Adds an output with a row of the input's for each object, which `write` makes.
void add_rows(RunContext& ctx, const Batch& input, DType dtype, const Objects& objects,
              const std::function<void(const Object&, int64_t length, std::byte*)>& write) {
  const Batch& output = ctx.add_host_output({dtype, input.rank(), input.layout()}, [&](int64_t i) {
    const auto with_all_rows = [&](int64_t source) {
      Shape shape = input.shape(source);
      shape[0] = std::ssize(objects[i]);
      return shape;
    };
    const int64_t model = objects[i].empty() ? i : objects[i][0].tile->source;
    for (const Object& object : objects[i]) {
      require(with_all_rows(object.tile->source) == with_all_rows(model), "rows of the shapes ",
              input.shape(model), " and ", input.shape(object.tile->source),
              " are joined, expected them to differ only in their number");
    }
    return with_all_rows(model);
  });
  ctx.for_each_sample([&](int64_t i) {
    const int64_t length = output.shape(i).volume(1, output.rank());
    for (int64_t k = 0; k < std::ssize(objects[i]); ++k) {
      write(objects[i][k], length, output.data(i) + k * length * size_of(dtype));
    }
  });
}

void move_keypoints(const Batch& input, const Object& object, int64_t length, float* out) {
  const auto& [source, top, left, seen] = *object.tile;
  const int64_t step = input.shape(source)[2];
  for (int64_t k = 0; k < length; k += step) {
    const int64_t at = object.row * length + k;
    const double x = number_at(input, source, at) + static_cast<double>(left);
    const double y = number_at(input, source, at + 1) + static_cast<double>(top);
    out[k] = static_cast<float>(x);
    out[k + 1] = static_cast<float>(y);
    if (step == 2) continue;
    out[k + 2] = static_cast<float>(number_at(input, source, at + 2));
    const bool is_inside =
        x >= seen.x && x <= seen.x + seen.width && y >= seen.y && y <= seen.y + seen.height;
    if (!is_inside || out[k + 2] == 0) std::fill_n(out + k, step, 0.0F);
  }
}

void add_objects(RunContext& ctx, const std::vector<Tiles>& tiles, const Boxes& given) {
  Objects objects(ctx.size());
  Boxes kept(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    objects[i] = objects_in(tiles[i], given);
    for (const Object& object : objects[i]) kept[i].push_back(object.box);
  });
  boxes::add_boxes(ctx, kept, boxes::format_of(ctx.args()));
  if (ctx.num_inputs() <= kLabels) return;
  const Batch& labels = ctx.input(kLabels);
  add_rows(ctx, labels, labels.dtype(), objects,
           [&](const Object& object, int64_t length, std::byte* out) {
             const int64_t bytes = length * size_of(labels.dtype());
             std::copy_n(labels.data(object.tile->source) + object.row * bytes, bytes, out);
           });
  if (ctx.num_inputs() <= kKeypoints) return;
  add_rows(ctx, ctx.input(kKeypoints), DType::kFloat32, objects,
           [&](const Object& object, int64_t length, std::byte* out) {
             move_keypoints(ctx.input(kKeypoints), object, length, reinterpret_cast<float*>(out));
           });
}

void run(RunContext& ctx) {
  const Batch& images = ctx.input();
  require_images(images);
  warn_if_lost_in(ctx, "fill_value", images.dtype());
  Collages collages(ctx, {.dtype = images.dtype(),
                          .layout = images.layout(),
                          .fill = ctx.numbers("fill_value"),
                          .fill_name = "fill_value"});
  const Numbers size = ctx.numbers("size");
  Boxes given(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    if (ctx.num_inputs() > kBoxes) given[i] = checked_boxes(ctx, i);
    ImageAxes canvas = extents_of(images, i);
    canvas.y = static_cast<int64_t>(size.list(i).front());
    canvas.x = static_cast<int64_t>(size.list(i).back());
    collages.begin(i, canvas);
  });

  const std::vector<int64_t> live = live_samples(ctx);
  std::vector<Tiles> tiles(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    tiles[i] = draw_tiles(ctx, i, live, collages.extents(i));
    for (const auto& [source, y, x, seen] : tiles[i]) {
      const Rect part = {seen.y - y, seen.x - x, seen.height, seen.width};
      collages.paste(i, images, source, part, seen.y, seen.x);
    }
  });
  collages.add_output();
  if (ctx.num_inputs() > kBoxes) add_objects(ctx, tiles, given);
}

}  // namespace
}  // namespace feedline
