#include "ops/image/window.h"

#include <algorithm>
#include <bit>

#include "ops/image/fused.h"
#include "ops/image/overlap.h"

namespace feedline {
namespace {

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
    require_fit(count == 1 || count == channels || count == padded_channels, "argument '", name,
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

}  // namespace

void add_channels(const WindowOutput& format, int64_t sample, int64_t count, int64_t padded_count,
                  std::vector<Channel>& channels) {
  const PerChannel mean("mean", format.mean, sample, count, count);
  const PerChannel deviation("std", format.std, sample, count, count);
  const PerChannel fill(format.fill_name, format.fill, sample, count, padded_count);
  for (int64_t c = 0; c < padded_count; ++c) {
    channels.push_back({static_cast<float>(mean.at(c, 0)), static_cast<float>(deviation.at(c, 1)),
                        bits_as(format.dtype, fill.at(c, 0))});
    require(channels.back().std != 0, "argument 'std' holds 0, expected numbers to divide by");
  }
}

Rect part_inside(const Window& window, const ImageAxes& image) {
  const auto size = [](const Overlap& overlap) { return overlap.to - overlap.from; };
  return {std::max<int64_t>(window.y.start, 0), std::max<int64_t>(window.x.start, 0),
          size(overlap_of(window.y, image.y)), size(overlap_of(window.x, image.x))};
}

void add_windows(RunContext& ctx, const Batch& input, const WindowOutput& format,
                 const WindowOf& window_of) {
  require_images(input);
  std::vector<Gather> samples(ctx.size(), Gather{.extents = {.frames = 0}});
  std::vector<Channel> channels;
  const auto* recipe = static_cast<const ResizeRecipe*>(input.recipe.get());
  std::vector<Passes> resizes(recipe != nullptr ? ctx.size() : 0);
  const SampleType type = {format.dtype, static_cast<int>(format.layout.size()), format.layout};
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    const ImageAxes image = extents_of(input, i);
    const Window window = window_of(i, image);
    ctx.check_pixels(window.y.size, window.x.size);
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
    resize_and_gather(ctx, recipe->input, std::move(resizes), std::move(samples), channels,
                      conversion);
  } else if (ctx.on_gpu()) {
    gather_on_stream(samples, channels, conversion, ctx.work());
  } else {
    ctx.for_each_sample_in_parallel(
        [&](int64_t i) { gather_on_host(samples[i], &channels[samples[i].channels], conversion); },
        [&](int64_t i) { return 2 * output.bytes(i); });
  }
}

void gather_windows(RunContext& ctx, const WindowOutput& format, const WindowOf& window_of) {
  add_windows(ctx, ctx.input(), format, window_of);
  add_matrices(ctx, [&](int64_t i) {
    const Window window = window_of(i, extents_of(ctx.input(), i));
    return map_along_axes(window.y.move(), window.x.move());
  });
}

}  // namespace feedline
