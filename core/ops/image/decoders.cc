// The operators that decode images, each with its kind of window.
#include "ops/common/slice_box.h"
#include "ops/image/crop_window.h"
#include "ops/image/decode.h"
#include "ops/image/random_window.h"

namespace feedline {
namespace {

constexpr const char* kWindowsDoc = "The windows, as HWC images.";

void decode_whole(RunContext& ctx) { decode_images(ctx, {}); }

const Registration kImage(
    decoder_schema(
        "decoders.image",
        "Decodes JPEG, PNG, WebP, TIFF, BMP, GIF and PNM files to the pixels that Pillow gives "
        "after exif_transpose and convert; with the media module also AVIF, HEIC and JPEG 2000. "
        "The content decides the format. The GPU decodes "
        "the usual JPEG and PNG files itself; others are decoded on the host and uploaded, with "
        "the same result.",
        "HWC images.")
        .cpu_and_gpu(decode_whole));

void decode_random_crop(RunContext& ctx) {
  decode_images(ctx, [draw = RandomWindow(ctx)](int64_t i, const Shape& image) {
    return draw(i, image[0], image[1]);
  });
}

const Registration kImageRandomCrop(
    decoder_schema(
        "decoders.image_random_crop",
        "Decodes as decoders.image does, but only a window of random area, aspect ratio and "
        "position. The window is drawn in the upright image, as by random_resized_crop.",
        kWindowsDoc)
        .args(RandomWindow::args())
        .random()
        .check(RandomWindow::check)
        .cpu_and_gpu(decode_random_crop));

void decode_crop(RunContext& ctx) {
  decode_images(ctx, [crop = CropWindow(ctx)](int64_t i, const Shape& image) {
    const ImageAxes extents = {.y = image[0], .x = image[1]};
    return part_inside(crop(i, extents), extents);
  });
}

const Registration kImageCrop(
    decoder_schema("decoders.image_crop",
                   "Decodes as decoders.image does, but only the window that `crop` would cut out "
                   "of the upright image.",
                   kWindowsDoc)
        .args(CropWindow::args())
        .check(CropWindow::check)
        .cpu_and_gpu(decode_crop));

Rect window_of(const std::vector<SliceSpan>& spans, const Shape& image) {
  constexpr int kChannelAxis = 2;
  Rect window = {0, 0, image[0], image[1]};
  for (const auto [axis, start, end] : spans) {
    if (axis == kChannelAxis) {
      require(start == 0 && end == image[axis], "the box spans channels ", start, " to ", end,
              ", expected all ", image[axis], "; cut them out afterwards, with 'slice'");
      continue;
    }
    require_fit(start >= 0 && start < end && end <= image[axis], "the box spans ",
                axis == 0 ? "rows " : "columns ", start, " to ", end,
                ", expected at least one, all within the upright image's ", image[axis]);
    (axis == 0 ? window.y : window.x) = start;
    (axis == 0 ? window.height : window.width) = end - start;
  }
  return window;
}

void decode_slice(RunContext& ctx) {
  const SliceBox box = slice_box(ctx, {DType::kUint8, 3, "HWC"});
  decode_images(ctx,
                [&](int64_t i, const Shape& image) { return window_of(box(i, image), image); });
}

const Registration kImageSlice(
    decoder_schema("decoders.image_slice",
                   "Decodes as decoders.image does, but only the box that `slice` would cut out of "
                   "the upright image. The box must lie inside the image, and hold a pixel.",
                   kWindowsDoc)
        .input(anchor_input())
        .input(extents_input())
        .args(slice_box_args())
        .check(check_slice_box_args)
        .cpu_and_gpu(decode_slice));

}  // namespace
}  // namespace feedline
