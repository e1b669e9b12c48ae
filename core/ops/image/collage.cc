#include "ops/image/collage.h"

#include <algorithm>
#include <ranges>

namespace feedline {
namespace {

bool is_empty(const Rect& rect) { return rect.height == 0 || rect.width == 0; }

// Appends the parts of `whole` above, below and beside a hole that lies inside it.
void add_surroundings(const Rect& whole, const Rect& hole, std::vector<Rect>& rects) {
  const int64_t bottom = hole.y + hole.height;
  const int64_t right = hole.x + hole.width;
  for (const Rect& rect : {Rect{whole.y, whole.x, hole.y - whole.y, whole.width},
                           Rect{bottom, whole.x, whole.y + whole.height - bottom, whole.width},
                           Rect{hole.y, whole.x, hole.height, hole.x - whole.x},
                           Rect{hole.y, right, hole.height, whole.x + whole.width - right}}) {
    if (!is_empty(rect)) rects.push_back(rect);
  }
}

}  // namespace

Rect intersection(const Rect& a, const Rect& b) {
  const int64_t y = std::max(a.y, b.y);
  const int64_t x = std::max(a.x, b.x);
  return {y, x, std::max<int64_t>(std::min(a.y + a.height, b.y + b.height) - y, 0),
          std::max<int64_t>(std::min(a.x + a.width, b.x + b.width) - x, 0)};
}

Collages::Collages(RunContext& ctx, WindowOutput format)
    : ctx_(ctx), format_(std::move(format)), canvases_(ctx.size()) {}

void Collages::begin(int64_t sample, const ImageAxes& extents) {
  ctx_.check_pixels(extents.y, extents.x);
  canvases_[sample] = {extents, std::ssize(channels_)};
  if (shape_of(extents, format_.layout).volume() == 0) return;
  add_channels(format_, sample, extents.channels, extents.channels, channels_);
}

void Collages::paste(int64_t sample, const Batch& images, int64_t source, const Rect& part,
                     int64_t y, int64_t x) {
  Canvas& canvas = canvases_[sample];
  const ImageAxes image = extents_of(images, source);
  require(image.frames == canvas.extents.frames && image.channels == canvas.extents.channels,
          "an image of shape ", images.shape(source), " is pasted into one of shape ",
          shape_of(canvas.extents, format_.layout), ", expected the same channels and frames");
  if (is_empty(part) || images.elements(source) == 0) return;
  const ImageAxes strides = strides_of(images, source);
  const int64_t corner = (part.y * strides.y + part.x * strides.x) * size_of(format_.dtype);
  canvas.patches.push_back(
      {images.data(source) + corner, strides, {y, x, part.height, part.width}});
}

// The canvas is cut into rectangles that do not overlap, so each pixel is written once, and all
// of them at the same time.
void Collages::add_gathers(const Canvas& canvas, std::byte* out,
                           std::vector<Gather>& gathers) const {
  const int64_t element = size_of(format_.dtype);
  const ImageAxes strides = strides_of(canvas.extents, format_.layout);
  const auto add_blank = [&](const Rect& rect) -> Gather& {
    return gathers.emplace_back(
        Gather{.out = out + (rect.y * strides.y + rect.x * strides.x) * element,
               .out_strides = strides,
               .extents = {canvas.extents.frames, rect.height, rect.width, canvas.extents.channels},
               .channels = canvas.channels});
  };
  std::vector<Rect> uncovered = {{0, 0, canvas.extents.y, canvas.extents.x}};
  for (const auto& [corner, in, place] : std::views::reverse(canvas.patches)) {
    std::vector<Rect> left;
    for (const Rect& rect : uncovered) {
      const Rect seen = intersection(rect, place);
      if (is_empty(seen)) {
        left.push_back(rect);
        continue;
      }
      add_surroundings(rect, seen, left);
      Gather& gather = add_blank(seen);
      gather.in = corner + ((seen.y - place.y) * in.y + (seen.x - place.x) * in.x) * element;
      gather.in_strides = in;
      gather.to_y = static_cast<int32_t>(seen.height);
      gather.to_x = static_cast<int32_t>(seen.width);
      gather.to_channel = canvas.extents.channels;
    }
    uncovered = std::move(left);
  }
  for (const Rect& rect : uncovered) add_blank(rect);
}

void Collages::add_output() const {
  const std::string& layout = format_.layout;
  const Batch& output = ctx_.add_output({format_.dtype, static_cast<int>(layout.size()), layout},
                                        [&](int64_t i) { return shape_of(extents(i), layout); });
  const ValueMap copies = {.from = format_.dtype, .to = format_.dtype, .copies = true};
  if (!ctx_.on_gpu()) {
    return ctx_.for_each_sample_in_parallel(
        [&](int64_t i) {
          std::vector<Gather> gathers;
          add_gathers(canvases_[i], output.data(i), gathers);
          for (const Gather& each : gathers)
            gather_on_host(each, &channels_[each.channels], copies);
        },
        [&](int64_t i) { return 2 * output.bytes(i); });
  }
  std::vector<Gather> gathers;
  ctx_.for_each_sample([&](int64_t i) {
    if (output.elements(i) != 0) add_gathers(canvases_[i], output.data(i), gathers);
  });
  for (auto first = gathers.begin(); first != gathers.end();) {
    const auto end = first + std::min<int64_t>(gathers.end() - first, kMaxBatchSize);
    gather_on_stream({first, end}, channels_, copies, ctx_.work());
    first = end;
  }
}

}  // namespace feedline
