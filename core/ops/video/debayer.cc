#include "ops/video/debayer.h"

#include "op/run_context.h"
#include "ops/image/image.h"

namespace feedline {
namespace {

template <class T>
void debayer_on_host(const BayerFrame frame) {
  for (int64_t y = 0; y < frame.height; ++y) {
    for (int64_t x = 0; x < frame.width; ++x) frame.write_pixel<T>(y, x);
  }
}

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  const bool is_wide = input.dtype() == DType::kUint16;
  if (!is_wide && input.dtype() != DType::kUint8) {
    fail(Status::kWrongType, "the input is ", input.dtype(), ", expected uint8 or uint16");
  }
  const std::string layout = input.layout().ends_with('C') ? input.layout() : input.layout() + 'C';
  require(layout == "HWC" || layout == "FHWC", "the input has rank ", input.rank(), " and layout '",
          input.layout(), "', expected HW, HWC, FHW or FHWC");
  const Numbers blue = ctx.numbers("blue_position");
  const SampleType type = {input.dtype(), static_cast<int>(layout.size()), layout};
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    blue.list(i);
    ImageAxes extents = extents_of(input, i);
    require_fit(
        extents.channels == 1 && (input.elements(i) == 0 || (extents.y > 2 && extents.x > 2)),
        "the image has shape ", input.shape(i),
        ", expected one channel, and at least 3 rows and columns");
    extents.channels = 3;
    return shape_of(extents, layout);
  });
  const auto frames_of = [&](int64_t i, const auto& take) {
    const ImageAxes extents = extents_of(input, i);
    for (int64_t k = 0; input.bytes(i) != 0 && k < extents.frames; ++k) {
      const int64_t offset = k * (input.bytes(i) / extents.frames);
      take(BayerFrame{input.data(i) + offset, output.data(i) + 3 * offset, extents.y, extents.x,
                      static_cast<int32_t>(blue.list(i)[0]),
                      static_cast<int32_t>(blue.list(i)[1])});
    }
  };
  if (!ctx.on_gpu()) {
    return ctx.for_each_sample_in_parallel([&](int64_t i) {
      frames_of(i, is_wide ? debayer_on_host<uint16_t> : debayer_on_host<uint8_t>);
    });
  }
  std::vector<BayerFrame> frames;
  ctx.for_each_sample(
      [&](int64_t i) { frames_of(i, [&](const BayerFrame& frame) { frames.push_back(frame); }); });
  debayer_on_stream(frames, is_wide, ctx.work());
}

Schema debayer_schema(const char* name) {
  return Schema(name, "Turns a sensor's Bayer mosaic into RGB, as OpenCV's bilinear method does.")
      .input({.name = "images",
              .doc = "Images or sequences of frames with one channel, of uint8 or uint16.",
              .layouts = {"HW", "FHW", "HWC", "FHWC"}})
      .output({.name = "images", .doc = "The same type, in the layout HWC or FHWC."})
      .arg({.name = "blue_position",
            .type = ArgType::kInt,
            .doc = "The row and column of blue in each tile of 2 by 2: [1, 1] for RGGB.",
            .required = true,
            .per_sample = true,
            .min_count = 2,
            .max_count = 2,
            .min = 0,
            .max = 1})
      .arg({.name = "algorithm",
            .type = ArgType::kString,
            .doc = "How the missing colors are found.",
            .default_value = "bilinear_ocv",
            .choices = {"bilinear_ocv"}})
      .cpu_and_gpu(run);
}

const Registration kDebayer(debayer_schema("debayer"));
const Registration kExperimentalDebayer(debayer_schema("experimental.debayer"));

}  // namespace
}  // namespace feedline
