#include "ops/video/camera.h"

#include <algorithm>

#include "ops/image/image.h"
#include "ops/video/convert.h"

namespace feedline {
namespace {

// `stored` has the rows and columns of the array, which for planar formats hold the chroma too.
YuvFrame frame_in(const uint8_t* data, const ImageAxes& stored, const std::string& format) {
  const int64_t width = stored.x;
  YuvFrame frame = {.height = static_cast<int32_t>(stored.y),
                    .width = static_cast<int32_t>(width),
                    .repeats_chroma = true};
  const auto expect = [&](bool fits, const char* shape) {
    require_fit(fits, "the frame has ", stored.y, " rows, ", width, " columns and ",
                stored.channels, " channels, but ", format, " is ", shape);
  };
  if (format == "bgra") {
    expect(stored.channels == 4, "[H, W, 4]");
    frame.matrix = ColorMatrix::kRgb;
    for (int c = 0; c < 3; ++c) frame.planes[c] = {data + 2 - c, 4 * width, 4};
    return frame;
  }
  frame.shift_x = 1;
  if (format == "yuyv") {
    expect(stored.channels == 2 && width % 2 == 0, "[H, W, 2] with an even W");
    frame.planes[0] = {data, 2 * width, 2};
    for (int c = 1; c < 3; ++c) frame.planes[c] = {data + 2 * c - 1, 2 * width, 4};
    return frame;
  }
  expect(stored.channels == 1 && stored.y % 3 == 0 && width % 2 == 0,
         "[H * 3 / 2, W] with an even H and W");
  frame.height = frame.height / 3 * 2;
  frame.shift_y = 1;
  frame.planes[0] = {data, width, 1};
  const int64_t pixels = frame.height * width;
  for (int c = 0; c < 2; ++c) {
    frame.planes[1 + c] = format == "nv12" ? Plane{data + pixels + c, width, 2}
                                           : Plane{data + pixels + c * pixels / 4, width / 2, 1};
  }
  return frame;
}

LevelMap levels_of(YuvFrame frame, const Args& args, const ColorMap& from_rgb) {
  const bool is_yuv = frame.matrix != ColorMatrix::kRgb;
  const std::string& matrix = args.string("matrix");
  if (is_yuv && matrix == "bt709") frame.matrix = ColorMatrix::kBt709;
  if (is_yuv && matrix == "bt2020") frame.matrix = ColorMatrix::kBt2020;
  frame.is_full_range = !is_yuv || args.string("range") == "full";
  const LevelMap to_rgb = map_to_rgb(frame);
  LevelMap levels = {.least_luma = frame.is_full_range ? 0.0F : 16.0F};  // As in OpenCV.
  constexpr double kRounding[] = {0, 0, 0, 0.5};
  for (int c = 0; c < 3; ++c) {
    for (int k = 0; k < 4; ++k) {
      double sum = k == 3 ? from_rgb.rows[c][3] + kRounding[k] : 0;
      for (int j = 0; j < 3; ++j) sum += from_rgb.rows[c][j] * (to_rgb.rows[j][k] - kRounding[k]);
      levels.rows[c][k] = static_cast<float>(sum);
    }
  }
  return levels;
}

}  // namespace

bool is_camera_format(std::string_view name) {
  return std::ranges::count(kCameraFormats, name) != 0;
}

std::vector<ArgSpec> camera_args() {
  return {{.name = "matrix",
           .type = ArgType::kString,
           .doc = "The matrix of NV12, I420 and YUYV input.",
           .default_value = "bt601",
           .choices = {"bt601", "bt709", "bt2020"}},
          {.name = "range",
           .type = ArgType::kString,
           .doc = "Whether that input's Y runs from 16 to 235, or from 0 to 255.",
           .default_value = "limited",
           .choices = {"limited", "full"}}};
}

void check_camera_args(const GivenArgs& given) {
  const std::string& format = given.values.string("image_type");
  if (is_camera_format(format) && format != "bgra") return;
  for (const char* name : {"matrix", "range"}) given.warn_if_given(name, "on " + format + " input");
}

void convert_camera_frames(RunContext& ctx, const ColorMap& from_rgb, int channels) {
  const Batch& input = ctx.input();
  const std::string& format = ctx.args().string("image_type");
  if (input.dtype() != DType::kUint8) {
    fail(Status::kWrongType, "the input is ", input.dtype(), ", but ", format, " is uint8");
  }
  const std::string layout = input.layout().ends_with("HW") ? input.layout() + 'C' : input.layout();
  require((layout == "HWC" || layout == "FHWC") && input.layout() != "CHW", "the input has rank ",
          input.rank(), " and layout '", input.layout(), "', expected HW, HWC, FHW or FHWC");
  const auto frame_of = [&](int64_t i, int64_t number) {
    const ImageAxes stored = extents_of(input, i);
    const int64_t bytes = stored.y * stored.x * stored.channels;
    return frame_in(input.data<uint8_t>(i) + number * bytes, stored, format);
  };
  const SampleType type = {DType::kUint8, static_cast<int>(layout.size()), layout};
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    const YuvFrame frame = frame_of(i, 0);
    return shape_of({extents_of(input, i).frames, frame.height, frame.width, channels}, layout);
  });
  FrameJobs jobs(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    if (output.bytes(i) == 0) return;
    const LevelMap levels = levels_of(frame_of(i, 0), ctx.args(), from_rgb);
    const int64_t count = extents_of(input, i).frames;
    for (int64_t number = 0; number < count; ++number) {
      const YuvFrame frame = frame_of(i, number);
      jobs[i].push_back({.frame = frame,
                         .colors = levels,
                         .window = {0, 0, frame.height, frame.width},
                         .out = output.data(i) + number * (output.bytes(i) / count),
                         .row_step = int64_t{frame.width} * channels,
                         .column_step = channels,
                         .channels = channels});
    }
  });
  convert_frames(ctx, jobs);
}

}  // namespace feedline
