#include "ops/image/encoded.h"

namespace feedline {

std::vector<ArgSpec> decoding_args() {
  return {{.name = "output_type",
           .type = ArgType::kString,
           .doc = "any_data keeps the file's channels, palette indices and 16-bit values. The "
                  "others drop alpha and scale 16-bit samples to 8 bits. ycbcr is as in "
                  "color_space_conversion.",
           .default_value = "rgb",
           .choices = {"rgb", "bgr", "gray", "any_data", "ycbcr"}},
          {.name = "adjust_orientation",
           .type = ArgType::kBool,
           .doc = "Whether to turn images upright by their EXIF or XMP orientation.",
           .default_value = true},
          {.name = "allow_truncated",
           .type = ArgType::kBool,
           .doc = "Whether to take a JPEG or PNG that is cut short, as Pillow does under "
                  "LOAD_TRUNCATED_IMAGES. What it lacks is filled in, with a warning.",
           .default_value = false}};
}

OutputType output_type_named(std::string_view name) {
  if (name == "bgr") return OutputType::kBgr;
  if (name == "gray") return OutputType::kGray;
  return name == "any_data" ? OutputType::kAnyData : OutputType::kRgb;
}

DecodeOptions decode_options_from(const Args& args) {
  return {.type = output_type_named(args.string("output_type")),
          .adjust_orientation = args.flag("adjust_orientation"),
          .allow_truncated = args.flag("allow_truncated")};
}

}  // namespace feedline
