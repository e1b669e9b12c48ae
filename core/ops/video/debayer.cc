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
  const std::string& algorithm = ctx.args().string("algorithm");
  const bool follows_edges = algorithm == "edgeaware_ocv" || algorithm == "vng_ocv";
  const int channels = algorithm == "gray_ocv" ? 1 : 3;
  const SampleType type = {input.dtype(), static_cast<int>(layout.size()), layout};
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    blue.list(i);
    ImageAxes extents = extents_of(input, i);
    require_fit(
        extents.channels == 1 && (input.elements(i) == 0 || (extents.y > 2 && extents.x > 2)),
        "the image has shape ", input.shape(i),
        ", expected one channel, and at least 3 rows and columns");
    extents.channels = channels;
    return shape_of(extents, layout);
  });
  const auto frames_of = [&](int64_t i, const auto& take) {
    const ImageAxes extents = extents_of(input, i);
    for (int64_t k = 0; input.bytes(i) != 0 && k < extents.frames; ++k) {
      const int64_t offset = k * (input.bytes(i) / extents.frames);
      take(BayerFrame{input.data(i) + offset, output.data(i) + channels * offset, extents.y,
                      extents.x, 1 - static_cast<int32_t>(blue.list(i)[0]),
                      1 - static_cast<int32_t>(blue.list(i)[1]), follows_edges, channels == 1});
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

void warn_of_stand_ins(const GivenArgs& given) {
  const std::string& algorithm = given.values.string("algorithm");
  if (algorithm != "vng_ocv" && algorithm != "default_npp") return;
  given.warnings.push_back(cat("the algorithm '", algorithm, "' gives the pixels of '",
                               algorithm == "vng_ocv" ? "edgeaware_ocv" : "bilinear_ocv",
                               "' here"));
}

Schema debayer_schema(const char* name) {
  return Schema(name, "Turns a sensor's Bayer mosaic into RGB, as OpenCV does.")
      .input({.name = "images",
              .doc = "Images or sequences of frames with one channel, of uint8 or uint16.",
              .layouts = {"HW", "FHW", "HWC", "FHWC"}})
      .output({.name = "images", .doc = "The same type, in the layout HWC or FHWC."})
      .arg(
          {.name = "blue_position",
           .type = ArgType::kInt,
           .doc =
               "The row and column of blue in the tile of 2 by 2 that starts at the second row and "
               "column, as in OpenCV's names: [0, 0] if the first row starts with red and green.",
           .required = true,
           .per_sample = true,
           .min_count = 2,
           .max_count = 2,
           .min = 0,
           .max = 1})
      .arg({.name = "algorithm",
            .type = ArgType::kString,
            .doc = "How the missing colors are found. `gray_ocv` gives one channel, the gray of "
                   "`bilinear_ocv`. With a warning, `default_npp` stands for `bilinear_ocv`, and "
                   "`vng_ocv` for `edgeaware_ocv`.",
            .default_value = "bilinear_ocv",
            .choices = {"bilinear_ocv", "edgeaware_ocv", "gray_ocv", "vng_ocv", "default_npp"}})
      .check(warn_of_stand_ins)
      .cpu_and_gpu(run);
}

const Registration kDebayer(debayer_schema("debayer"));
const Registration kExperimentalDebayer(debayer_schema("experimental.debayer"));

}  // namespace
}  // namespace feedline
