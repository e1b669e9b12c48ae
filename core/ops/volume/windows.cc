#include "ops/volume/windows.h"

#include <algorithm>
#include <bit>

#include "ops/image/gather.h"
#include "ops/image/overlap.h"

namespace feedline {
namespace {

std::string with_frames_as_depth(std::string layout) {
  if (layout.find('D') == std::string::npos) std::ranges::replace(layout, 'F', 'D');
  return layout;
}

ImageAxes as_sequence(const VolumeAxes& axes) { return {axes.z, axes.y, axes.x, axes.channels}; }

// One sample.
struct Cut {
  VolumeWindow window;
  VolumeAxes in_extents;
  VolumeAxes in_strides;
  VolumeAxes out_extents;
  VolumeAxes out_strides;
  int64_t first_channel;  // In the batch's list.
};

// For each frame: the slices before the volume, those in it, and those after it.
std::vector<Gather> gathers_of(const Cut& cut, const Batch& input, const Batch& output,
                               int64_t sample) {
  const auto& [window_y, window_x] = cut.window.slice;
  const Overlap z =
      input.elements(sample) != 0 ? overlap_of(cut.window.z, cut.in_extents.z) : Overlap();
  const Overlap y = overlap_of(window_y, cut.in_extents.y);
  const Overlap x = overlap_of(window_x, cut.in_extents.x);
  const VolumeAxes& in = cut.in_strides;
  const int64_t corner = z.source * in.z + y.source * in.y + x.source * in.x;
  const Gather padding = {.out_strides = as_sequence(cut.out_strides),
                          .extents = as_sequence(cut.out_extents),
                          .channels = cut.first_channel};
  Gather inside = padding;
  inside.in_strides = {cut.window.z.flipped ? -in.z : in.z, window_y.flipped ? -in.y : in.y,
                       window_x.flipped ? -in.x : in.x, in.channels};
  inside.from_y = y.from;
  inside.to_y = y.to;
  inside.from_x = x.from;
  inside.to_x = x.to;
  inside.to_channel = cut.in_extents.channels;

  std::vector<Gather> gathers;
  for (int64_t frame = 0; frame < cut.out_extents.frames; ++frame) {
    const auto add = [&](Gather slices, int64_t from, int64_t to) {
      if (from == to) return;
      const int64_t start = frame * cut.out_strides.frames + from * cut.out_strides.z;
      slices.out = output.data(sample) + start * size_of(output.dtype());
      slices.extents.frames = to - from;
      gathers.push_back(slices);
    };
    if (z.from != z.to) {
      inside.in = input.data(sample) + (frame * in.frames + corner) * size_of(input.dtype());
    }
    add(padding, 0, z.from);
    add(inside, z.from, z.to);
    add(padding, z.to, cut.out_extents.z);
  }
  return gathers;
}

void add_volume_windows(RunContext& ctx, const Batch& input, const WindowOutput& format,
                        const std::function<VolumeWindow(int64_t)>& window_of) {
  const std::string from = with_frames_as_depth(input.layout());
  const std::string to = with_frames_as_depth(format.layout);
  std::vector<Cut> cuts(ctx.size());
  std::vector<Channel> channels;
  const SampleType type = {format.dtype, static_cast<int>(to.size()), format.layout};
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    const VolumeAxes in = volume_extents(input.shape(i), from);
    const VolumeWindow window = window_of(i);
    ctx.check_pixels(window.slice.y.size, window.slice.x.size);
    VolumeAxes out = {in.frames, window.z.size, window.slice.y.size, window.slice.x.size,
                      in.channels};
    if (format.pad_channels) out.channels = std::bit_ceil<uint64_t>(in.channels);
    const Shape shape = volume_shape(out, to);
    if (shape.volume() == 0) return shape;
    cuts[i] = {.window = window,
               .in_extents = in,
               .in_strides = volume_strides(input, i, from),
               .out_extents = out,
               .out_strides = volume_strides(out, to),
               .first_channel = std::ssize(channels)};
    add_channels(format, i, in.channels, out.channels, channels);
    return shape;
  });

  const ValueMap conversion = {.from = input.dtype(),
                               .to = format.dtype,
                               .copies = !format.mean && format.dtype == input.dtype(),
                               .scale = format.scale,
                               .shift = format.shift};
  if (!ctx.on_gpu()) {
    return ctx.for_each_sample_in_parallel(
        [&](int64_t i) {
          for (const Gather& slices : gathers_of(cuts[i], input, output, i)) {
            gather_on_host(slices, &channels[slices.channels], conversion);
          }
        },
        [&](int64_t i) { return 2 * output.bytes(i); });
  }
  std::vector<Gather> all;
  for (int64_t i = 0; i < ctx.size(); ++i) {
    if (output.elements(i) == 0) continue;
    std::ranges::copy(gathers_of(cuts[i], input, output, i), std::back_inserter(all));
  }
  // A grid has only so many rows.
  for (int64_t first = 0; first < std::ssize(all); first += kMaxBatchSize) {
    const int64_t last = std::min(first + kMaxBatchSize, std::ssize(all));
    gather_on_stream({all.begin() + first, all.begin() + last}, channels, conversion, ctx.work());
  }
}

// The input is frames that are still to be resized, from no more of their source than the windows
// need. So the images' code cuts the rows and columns, and the frames are cut afterwards.
void add_windows_of_recipe(RunContext& ctx, const WindowOutput& format,
                           const std::function<VolumeWindow(int64_t)>& window_of) {
  const Batch& input = ctx.input();
  std::vector<Rect> parts(ctx.size());
  add_windows(ctx, input, {input.dtype(), input.layout()}, [&](int64_t i, const ImageAxes& image) {
    const Rect part = parts[i] = part_inside(window_of(i).slice, image);
    return Window{{part.y, part.height}, {part.x, part.width}};
  });
  const Batch resized = ctx.outputs().back();
  ctx.outputs().pop_back();
  add_volume_windows(ctx, resized, format, [&](int64_t i) {
    VolumeWindow window = window_of(i);
    window.slice.y.start -= parts[i].y;
    window.slice.x.start -= parts[i].x;
    return window;
  });
}

}  // namespace

void gather_volume_windows(RunContext& ctx, const WindowOutput& format,
                           const VolumeWindowOf& window_of) {
  const Batch& input = ctx.input();
  has_depth(input) ? require_volumes(input) : require_images(input);
  const std::string layout = with_frames_as_depth(input.layout());
  const auto window = [&](int64_t i) {
    return window_of(i, volume_extents(input.shape(i), layout));
  };
  if (input.recipe) {
    add_windows_of_recipe(ctx, format, window);
  } else {
    add_volume_windows(ctx, input, format, window);
  }
  if (!has_depth(input)) {
    return add_matrices(ctx, [&](int64_t i) {
      const Window slice = window(i).slice;
      return map_along_axes(slice.y.move(), slice.x.move());
    });
  }
  add_volume_matrices(ctx, [&](int64_t i) {
    const auto [z, slice] = window(i);
    return map_along_axes(z.move(), slice.y.move(), slice.x.move());
  });
}

}  // namespace feedline
