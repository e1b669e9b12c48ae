// `dilate`, `erode` and `median_blur`: each pixel takes the value of one of its neighbours.
#include "data/words.h"
#include "ops/filters/ranks.h"
#include "ops/filters/steps.cuh"
#include "ops/image/image.h"

namespace feedline::filters {
namespace {

constexpr int kLargestMask = 8191;
constexpr int kLargestMedianWindow = 255;  // Its pixels can be counted in 16 bits.

// Up to here one pass over a mask's pixels is faster on the GPU than one along each axis.
constexpr int kMostTapsInOnePass = 16;

template <class Word>
Order<Word> order_of(DType dtype, bool reversed) {
  constexpr Word kTopBit = Order<Word>::kTopBit;
  const Word sign = dtype >= DType::kInt8 ? kTopBit : 0;  // The signed types come last.
  return {static_cast<Word>(reversed ? ~sign : sign),
          static_cast<Word>(is_floating(dtype) ? kTopBit - 1 : 0)};
}

// Adds the output. `window_of(sample)` gives the taps, anchors and border, and `plan(step, steps)`
// adds a plane's steps, which may be of the `Others` too.
template <template <class> class Step, class... Others, class WindowOf, class Plan>
void pick_neighbours(RunContext& ctx, bool reversed, const WindowOf& window_of, const Plan& plan) {
  const Batch& input = ctx.input();
  const SpatialAxes axes(input.type());
  require_images(input);
  std::vector<Window> windows(ctx.size());
  const Batch& output = ctx.add_output(input.type(), [&](int64_t i) {
    const Planes planes = axes.planes_of(input.shape(i));
    windows[i] = window_of(i);
    windows[i].y.extent = planes.height;
    windows[i].x.extent = planes.width;
    windows[i].channels = planes.channels;
    return input.shape(i);
  });
  visit_word(size_of(input.dtype()), [&]<class Word>(Word) {
    const Order<Word> order = order_of<Word>(input.dtype(), reversed);
    run_steps<Step<Word>, Others...>(
        ctx, axes, input, output, [&](const Plane& plane, auto& steps) {
          const Window& window = windows[plane.sample];
          plan(Step<Word>{{reinterpret_cast<const Word*>(plane.in),
                           reinterpret_cast<Word*>(plane.out), order, window, window.y.extent,
                           window.row_length()}},
               steps);
        });
  });
}

ArgSpec width_and_height_arg(const char* name, const char* doc, int64_t default_value, double min,
                             double max) {
  return {.name = name,
          .type = ArgType::kInt,
          .doc = doc,
          .default_value = Value::Ints{default_value, default_value},
          .per_sample = true,
          .max_count = 2,
          .min = min,
          .max = max};
}

// Repeating a rectangle is the same as using a larger one once.
Reach mask_reach(double size, double anchor, int64_t iterations) {
  require(anchor < size, "argument 'anchor' holds ", anchor,
          ", expected a place within the mask, whose size there is ", size);
  const auto taps = static_cast<int64_t>(size - 1) * iterations + 1;
  require(taps <= kLargestMask, "arguments 'mask_size' and 'iterations' make a mask of ", taps,
          " pixels across, expected at most ", kLargestMask);
  const auto before = static_cast<int64_t>(anchor < 0 ? size / 2 : anchor) * iterations;
  return {.taps = static_cast<int32_t>(taps), .anchor = static_cast<int32_t>(before)};
}

template <class Word>
void add_mask(Greatest<Word> step, bool on_gpu, Steps<Greatest<Word>>& steps) {
  const auto [y, x] = std::pair(step.window.y, step.window.x);
  if (on_gpu && y.taps > 1 && x.taps > 1 && y.taps * x.taps > kMostTapsInOnePass) {
    Greatest<Word> down = step;
    down.window.x = {x.extent};
    down.out = steps.template scratch<Word>(int64_t{step.rows} * step.columns);
    steps.add(down);
    step.in = down.out;
    step.window.y = {y.extent};
  }
  steps.add(step);
}

void run_morphology(RunContext& ctx, bool erodes) {
  const Numbers size = ctx.numbers("mask_size");
  const Numbers anchor = ctx.numbers("anchor");
  const int64_t iterations = ctx.args().integer("iterations");
  Border border = border_named(ctx.args().string("border_mode"));
  // A mask that reaches over an edge holds the edge too, so repeating that adds nothing.
  if (border == Border::kConstant) border = Border::kReplicate;
  const auto window_of = [&](int64_t i) {
    return Window{.y = mask_reach(size.list(i).back(), anchor.list(i).back(), iterations),
                  .x = mask_reach(size.list(i).front(), anchor.list(i).front(), iterations),
                  .border = border};
  };
  pick_neighbours<Greatest>(ctx, erodes, window_of, [&](const auto& step, auto& steps) {
    add_mask(step, ctx.on_gpu(), steps);
  });
}

Schema morphology_schema(bool erodes) {
  return Schema(erodes ? "erode" : "dilate",
                cat("Gives each pixel the ", erodes ? "least" : "greatest",
                    " value in a rectangle around it, for each channel."))
      .input(image_input())
      .output({.name = "images", .doc = "The same shapes, type and layout."})
      .arg(width_and_height_arg("mask_size",
                                "The rectangle's width and then its height, or one for both.", 3, 1,
                                kLargestMask))
      .arg(width_and_height_arg("anchor",
                                "The column and then the row of the rectangle that lies over the "
                                "pixel, or one for both. -1 is half the size, rounded down.",
                                -1, -1, kLargestMask - 1))
      .arg({.name = "iterations",
            .type = ArgType::kInt,
            .doc = "How often it is applied. Each further time adds the size less 1 to the "
                   "rectangle.",
            .default_value = 1,
            .min = 0,
            .max = kLargestMask})
      .arg(border_mode_arg("With `constant` nothing there counts."))
      .cpu_and_gpu([erodes](RunContext& ctx) { run_morphology(ctx, erodes); });
}

const Registration kDilate(morphology_schema(false));
const Registration kErode(morphology_schema(true));
const Registration kExperimentalDilate(as_experimental(morphology_schema(false)));
const Registration kExperimentalErode(as_experimental(morphology_schema(true)));

Reach median_reach(double size) {
  const auto taps = static_cast<int32_t>(size);
  require(taps % 2 == 1, "argument 'window_size' holds ", taps, ", expected an odd number");
  return {.taps = taps, .anchor = taps / 2};
}

// For bytes on the GPU. A thread slides down a strip of one column, with a histogram of its own in
// shared memory. That holds only a few warps' histograms, so this is bound by latency.
struct SlidingMedian : Median<uint8_t> {
  static constexpr int kColumns = 64;
  static constexpr int kRows = 64;
  using Running = RunningMedian<kColumns>;

  int64_t blocks() const { return int64_t{div_up(rows, kRows)} * div_up(columns, kColumns); }

  __device__ void on_block(int32_t block) const {
    __shared__ uint16_t counts[Running::kKeys * kColumns];
    const int32_t across = div_up(columns, kColumns);
    const int32_t top = block / across * kRows;
    const int32_t column = block % across * kColumns + threadIdx.x;
    if (threadIdx.x >= kColumns || column >= columns) return;
    // Each thread of a warp has a bank to itself.
    Running running(counts + threadIdx.x % 32 * 2 + threadIdx.x / 32, taps());
    const int32_t left = column / window.channels - window.x.anchor;
    const uint8_t* channel = in + column % window.channels;
    const auto count = [&](int32_t row, int change) {
      const uint8_t* line = channel + int64_t{min(max(row, 0), rows - 1)} * columns;
#pragma unroll 4
      for (int32_t x = left; x < left + window.x.taps; ++x) {
        const int32_t pixel = min(max(x, 0), window.x.extent - 1);
        running.count(order.key(__ldg(line + pixel * window.channels)), change);
      }
    };
    const int32_t radius = window.y.anchor;
    for (int32_t row = top - radius; row < top + radius; ++row) count(row, 1);
    for (int32_t row = top; row < min(top + kRows, rows); ++row) {
      count(row + radius, 1);
      store(row, column, running.median());
      count(row - radius, -1);
    }
  }
};

template <class Word>
void add_median(const Median<Word>& step, bool on_gpu, Steps<Median<Word>, SlidingMedian>& steps) {
  if constexpr (sizeof(Word) == 1) {
    if (on_gpu && step.taps() > 9) return steps.add(SlidingMedian{step});
  }
  steps.add(step);
}

void run_median(RunContext& ctx) {
  const Numbers size = ctx.numbers("window_size");
  const auto window_of = [&](int64_t i) {
    return Window{.y = median_reach(size.list(i).back()),
                  .x = median_reach(size.list(i).front()),
                  .border = Border::kReplicate};
  };
  pick_neighbours<Median, SlidingMedian>(ctx, false, window_of, [&](const auto& step, auto& steps) {
    add_median(step, ctx.on_gpu(), steps);
  });
}

Schema median_schema() {
  return Schema("median_blur",
                "Gives each pixel the median of a rectangle around it, for each channel. The "
                "pixels at the edge repeat.")
      .input(image_input())
      .output({.name = "images", .doc = "The same shapes, type and layout."})
      .arg(width_and_height_arg("window_size",
                                "The rectangle's width and then its height, or one for both. They "
                                "are odd.",
                                3, 1, kLargestMedianWindow))
      .cpu_and_gpu(run_median);
}

const Registration kMedianBlur(median_schema());
const Registration kExperimentalMedianBlur(as_experimental(median_schema()));

}  // namespace
}  // namespace feedline::filters
