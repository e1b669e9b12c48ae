#include "ops/image/window.h"

#include <algorithm>
#include <bit>

#include "ops/image/fused.h"

namespace feedline {
namespace {

// The part of a window that lies inside the image.
struct Overlap {
  int32_t from = 0;  // In the output.
  int32_t to = 0;
  int64_t source = 0;  // The input pixel that lands at `from`.
};

Overlap overlap_of(const WindowAxis& axis, int64_t room) {
  const int64_t first = std::max<int64_t>(axis.start, 0);
  const int64_t last = std::min(axis.start + axis.size, room);
  if (first >= last) return {};
  const int64_t from = axis.flipped ? axis.start + axis.size - last : first - axis.start;
  return {static_cast<int32_t>(from), static_cast<int32_t>(from + last - first),
          axis.flipped ? last - 1 : first};
}

Rect part_inside(const Window& window, const ImageAxes& image) {
  const auto size = [](const Overlap& overlap) { return overlap.to - overlap.from; };
  return {std::max<int64_t>(window.y.start, 0), std::max<int64_t>(window.x.start, 0),
          size(overlap_of(window.y, image.y)), size(overlap_of(window.x, image.x))};
}

// All but where it writes and its list of channels.
Gather gather_of(const Batch& input, int64_t sample, const ImageAxes& image, const Window& window,
                 const ImageAxes& extents, std::string_view layout) {
  const Overlap y = overlap_of(window.y, image.y);
  const Overlap x = overlap_of(window.x, image.x);
  const bool reads = input.elements(sample) != 0;
  Gather gather = {.out_strides = strides_of(extents, layout),
                   .extents = extents,
                   .from_y = y.from,
                   .to_y = y.to,
                   .from_x = x.from,
                   .to_x = x.to,
                   .to_channel = reads ? image.channels : 0};
  ImageAxes& strides = gather.in_strides;
  if (input.recipe) {  // It will make just these pixels, already flipped.
    strides =
        strides_of({image.frames, y.to - y.from, x.to - x.from, image.channels}, input.layout());
  } else {
    strides = strides_of(input, sample);
    const int64_t corner = y.source * strides.y + x.source * strides.x;
    if (reads) gather.in = input.data(sample) + corner * size_of(input.dtype());
    if (window.y.flipped) strides.y = -strides.y;
    if (window.x.flipped) strides.x = -strides.x;
  }
  return gather;
}

// An argument with a value for each channel, or one for all.
class PerChannel {
 public:
  PerChannel(const char* name, const Numbers& numbers, int64_t sample, int64_t channels,
             int64_t padded_channels) {
    if (!numbers) return;
    values_ = numbers.list(sample);
    const int64_t count = std::ssize(values_);
    require(count == 1 || count == channels || count == padded_channels, "argument '", name,
            "' has ", count, " values, expected 1 or one for each of the image's ", channels,
            " channels");
  }

  double at(int64_t channel, double otherwise) const {
    if (values_.size() == 1) return values_[0];
    return channel < std::ssize(values_) ? values_[channel] : otherwise;
  }

 private:
  std::span<const double> values_;
};

void add_channels(const WindowOutput& format, int64_t sample, int64_t count, int64_t padded_count,
                  std::vector<Channel>& channels) {
  const PerChannel mean("mean", format.mean, sample, count, count);
  const PerChannel deviation("std", format.std, sample, count, count);
  const PerChannel fill("fill_values", format.fill, sample, count, padded_count);
  for (int64_t c = 0; c < padded_count; ++c) {
    channels.push_back({static_cast<float>(mean.at(c, 0)), static_cast<float>(deviation.at(c, 1)),
                        bits_as(format.dtype, fill.at(c, 0))});
    require(channels.back().std != 0, "argument 'std' holds 0, expected numbers to divide by");
  }
}

ArgSpec position_arg(const char* name, const char* doc) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = 0.5,
          .per_sample = true,
          .min = 0,
          .max = 1};
}

}  // namespace

void gather_windows(RunContext& ctx, Device device, const WindowOutput& format,
                    const std::function<Window(int64_t, const ImageAxes&)>& window_of) {
  const Batch& input = ctx.input();
  require_images(input);
  std::vector<Gather> samples(ctx.size(), Gather{.extents = {.frames = 0}});
  std::vector<Channel> channels;
  const auto* recipe = static_cast<const ResizeRecipe*>(input.recipe.get());
  std::vector<Passes> resizes(recipe != nullptr ? ctx.size() : 0);
  const SampleType type = {format.dtype, static_cast<int>(format.layout.size()), format.layout};
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    const ImageAxes image = extents_of(input, i);
    const Window window = window_of(i, image);
    ImageAxes extents = {image.frames, window.y.size, window.x.size, image.channels};
    if (format.pad_channels) extents.channels = std::bit_ceil<uint64_t>(image.channels);
    const Shape shape = shape_of(extents, format.layout);
    if (shape.volume() != 0) {
      Gather gather = gather_of(input, i, image, window, extents, format.layout);
      gather.channels = std::ssize(channels);
      add_channels(format, i, image.channels, extents.channels, channels);
      if (recipe != nullptr && gather.to_channel != 0) {
        resizes[i] = part_of(recipe->samples[i], part_inside(window, image), window.y.flipped,
                             window.x.flipped, recipe->input.dtype());
      }
      samples[i] = gather;
    }
    return shape;
  });
  for (int64_t i = 0; i < ctx.size(); ++i) samples[i].out = output.data(i);

  const ValueMap conversion = {.from = input.dtype(),
                               .to = format.dtype,
                               .copies = !format.mean && format.dtype == input.dtype(),
                               .scale = format.scale,
                               .shift = format.shift};
  if (recipe != nullptr) {
    resize_and_gather(ctx, device, recipe->input, std::move(resizes), std::move(samples), channels,
                      conversion);
  } else if (device == Device::kGpu) {
    gather_on_stream(samples, channels, conversion, ctx.work());
  } else {
    ctx.for_each_sample_in_parallel(
        [&](int64_t i) { gather_on_host(samples[i], &channels[samples[i].channels], conversion); },
        [&](int64_t i) { return 2 * output.bytes(i); });
  }
}

std::vector<ArgSpec> CropWindow::args() {
  return {size_arg("crop",
                   "The window's height and width, or one number for both. Fractions are dropped. "
                   "A side that is 0 or not given is the image's.",
                   0, 2),
          size_arg("crop_h", "The height alone, in place of `crop`.", 0),
          size_arg("crop_w", "The width alone, in place of `crop`.", 0),
          position_arg("crop_pos_y", "Where the window lies, from 0 (top) to 1 (bottom)."),
          position_arg("crop_pos_x", "Where the window lies, from 0 (left) to 1 (right)."),
          {.name = "rounding",
           .type = ArgType::kString,
           .doc = "How the window's first pixel follows from position * (image - window). `round` "
                  "takes the nearest and settles ties as torchvision's center_crop does; "
                  "`truncate` drops the fraction.",
           .default_value = "round",
           .choices = {"round", "truncate"}},
          {.name = "out_of_bounds_policy",
           .type = ArgType::kString,
           .doc = "What to do with a window that is larger than the image: fail, fill the rest "
                  "with `fill_values`, or cut the window down.",
           .default_value = "error",
           .choices = {"error", "pad", "trim_to_shape"}},
          {.name = "fill_values",
           .type = ArgType::kFloat,
           .doc = "What padding holds in the output: a value for each channel, or one for all.",
           .default_value = 0.0,
           .per_sample = true,
           .max_count = kAnyCount}};
}

void CropWindow::check(const GivenArgs& given) {
  given.at_most_one_of({"crop", "crop_h"});
  given.at_most_one_of({"crop", "crop_w"});
}

Demand CropWindow::demand(const RunContext& ctx) {
  return [crop = CropWindow(ctx)](int64_t sample, int64_t height, int64_t width) {
    const ImageAxes image = {.y = height, .x = width};
    return part_inside(crop(sample, image), image);
  };
}

CropWindow::CropWindow(const RunContext& ctx)
    : size_(ctx.numbers("crop")),
      height_(ctx.numbers("crop_h")),
      width_(ctx.numbers("crop_w")),
      y_(ctx.numbers("crop_pos_y")),
      x_(ctx.numbers("crop_pos_x")),
      truncates_(ctx.args().string("rounding") == "truncate"),
      pads_(ctx.args().string("out_of_bounds_policy") == "pad"),
      trims_(ctx.args().string("out_of_bounds_policy") == "trim_to_shape") {}

WindowAxis CropWindow::place(double size, double position, int64_t room) const {
  require(size == 0 || size >= 1, "a side of the window is ", size,
          ", expected pixels, not a fraction of the image");
  const int64_t extent = size >= 1 ? static_cast<int64_t>(size) : room;
  if (extent > room && trims_) return {0, room};
  double start = position * static_cast<double>(room - extent);
  // torchvision rounds a crop's ties to even, but puts the odd pixel of padding after the image.
  if (!truncates_) start = start >= 0 ? std::rint(start) : std::floor(start + 0.5);
  return {static_cast<int64_t>(start), extent};
}

Window CropWindow::operator()(int64_t sample, const ImageAxes& image) const {
  const auto side = [&](const Numbers& alone) { return alone ? alone.number(sample) : 0; };
  const double height = size_ ? size_.list(sample).front() : side(height_);
  const double width = size_ ? size_.list(sample).back() : side(width_);
  const Window window = {place(height, y_.number(sample), image.y),
                         place(width, x_.number(sample), image.x)};
  require(pads_ || (window.y.size <= image.y && window.x.size <= image.x), "the window is ",
          window.y.size, " high and ", window.x.size, " wide, but the image is ", image.y,
          " high and ", image.x, " wide; resize it first, or set 'out_of_bounds_policy'");
  return window;
}

}  // namespace feedline
