#include "ops/image/decode.h"

#include "op/encoded_input.h"
#include "ops/image/decode_on_gpu.h"
#include "ops/image/encoded.h"

namespace feedline {
namespace {

ArgSpec depth_arg() {
  return {.name = "dtype",
          .type = ArgType::kDType,
          .doc =
              "The element type, to whose range the values are scaled: white is an integer type's "
              "largest value, and 1 for floats. Only any_data as uint16 leaves 8-bit values "
              "unchanged. By default uint8, or uint16 for any_data in a batch with a 16-bit file.",
          .choices = {"uint8", "uint16", "uint32", "int8", "int16", "int32", "float16", "float32"}};
}

ArgSpec deep_gray_arg() {
  return {.name = "allow_16_bit_gray",
          .type = ArgType::kBool,
          .doc =
              "Whether to take gray files of more than 8 bits, which Pillow clips to 255 where "
              "rgb, bgr and gray keep the high byte. If false, each is a bad sample.",
          .default_value = true};
}

// DALI's ways to trade exact pixels for speed.
std::vector<ArgSpec> shortcut_args() {
  return {{.name = "use_fast_idct",
           .type = ArgType::kBool,
           .doc = "True gives a warning, as a JPEG's inverse DCT is always the exact one.",
           .default_value = false},
          {.name = "jpeg_fancy_upsampling",
           .type = ArgType::kBool,
           .doc = "False gives a warning, as a JPEG's chroma is always upsampled smoothly.",
           .default_value = true}};
}

void check_args(const GivenArgs& args) {
  args.warn_if_given("use_fast_idct", "as the inverse DCT is always the exact one");
  args.warn_if_given("jpeg_fancy_upsampling", "as chroma is always upsampled smoothly");
}

void decode_on_cpu(RunContext& ctx, Decoding& decoding) {
  decoding.read_headers([&](int64_t i) {
    decoding.take_header(i, peek_image(decoding.file(i), decoding.options()));
  });
  decoding.decode_on_host(decoding.add_output());
  ctx.count("gpu_decoded", 0);
}

}  // namespace

Schema decoder_schema(const char* name, const char* doc, const char* output_doc) {
  return Schema(name, doc)
      .input(encoded_input())
      .output({.name = "images", .doc = output_doc})
      .output(matrix_output("the image as it is stored, before it is turned upright,"))
      .args(decoding_args())
      .arg(depth_arg())
      .arg(deep_gray_arg())
      .arg(return_matrix_arg())
      .args(shortcut_args())
      .check(check_args)
      .makes_window();
}

void decode_images(RunContext& ctx, ViewOf view_of) {
  Decoding decoding(ctx, std::move(view_of));
  (ctx.on_gpu() ? decode_on_gpu : decode_on_cpu)(ctx, decoding);
  decoding.convert_output();
  decoding.finish_output();
  add_matrices(ctx, [&](int64_t i) { return decoding.map(i); });
}

}  // namespace feedline
