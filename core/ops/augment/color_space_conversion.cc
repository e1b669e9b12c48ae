#include "ops/augment/coloring.h"
#include "ops/video/camera.h"
#include "ops/volume/volume.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

ArgSpec space_arg(const char* name, const char* doc) {
  return {.name = name,
          .type = ArgType::kString,
          .doc = doc,
          .required = true,
          .choices = {"rgb", "bgr", "gray", "ycbcr"}};
}

ArgSpec input_space_arg() {
  ArgSpec spec =
      space_arg("image_type",
                "The input's colour space. A camera's frames are uint8 in OpenCV's "
                "shapes: NV12 and I420 [H * 3 / 2, W], YUYV [H, W, 2] and BGRA [H, W, 4].");
  spec.choices.insert(spec.choices.end(), std::begin(kCameraFormats), std::end(kCameraFormats));
  return spec;
}

const Registration kColorSpaceConversion(
    Schema("color_space_conversion",
           "Converts between RGB, BGR, gray and YCbCr, and to those from cameras' formats. YCbCr "
           "is that of ITU-R BT.601, with Y from "
           "16 to 235 for uint8.")
        .input({.name = "images",
                .doc = "Images, volumes or sequences, with one channel if gray and three "
                       "otherwise. White is an integer type's largest value, and 1 for floats.",
                .layouts = image_or_volume_input().layouts})
        .output({.name = "images",
                 .doc = "The converted images, in the input's type and layout. HW becomes HWC if "
                        "it gains channels."})
        .arg(input_space_arg())
        .arg(space_arg("output_type", "The output's colour space."))
        .args(camera_args())
        .check(check_camera_args)
        .cpu_and_gpu(run));

ColorMap to_rgb(const std::string& space, DType dtype) {
  return space == "gray" ? ColorMap{{{1}, {1}, {1}}} : from_rgb(space, dtype).inverse();
}

void run(RunContext& ctx) {
  const std::string& from = ctx.args().string("image_type");
  const std::string& to = ctx.args().string("output_type");
  const DType dtype = ctx.input().dtype();
  if (is_camera_format(from)) {
    return convert_camera_frames(ctx, from_rgb(to, dtype), to == "gray" ? 1 : 3);
  }
  const ColorMap map =
      from == to ? ColorMap::uniform(1) : from_rgb(to, dtype) * to_rgb(from, dtype);
  recolor_pixels(ctx, {from == "gray" ? 1 : 3, to == "gray" ? 1 : 3}, [&](int64_t) { return map; });
}

}  // namespace
}  // namespace feedline
