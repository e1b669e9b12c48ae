#include "ops/image/encoded.h"

namespace feedline {

std::vector<ArgSpec> decoding_args() {
  return {{.name = "output_type",
           .type = ArgType::kString,
           .doc = "rgb, bgr and gray drop alpha and scale 16-bit samples to 8 bits. any_data "
                  "keeps the file's channels, palette indices and 16-bit values.",
           .default_value = "rgb",
           .choices = {"rgb", "bgr", "gray", "any_data"}},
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

DecodeOptions decode_options_from(const Args& args) {
  DecodeOptions options = {.adjust_orientation = args.flag("adjust_orientation"),
                           .allow_truncated = args.flag("allow_truncated")};
  const std::string& type = args.string("output_type");
  if (type == "bgr") options.type = OutputType::kBgr;
  if (type == "gray") options.type = OutputType::kGray;
  if (type == "any_data") options.type = OutputType::kAnyData;
  return options;
}

}  // namespace feedline
