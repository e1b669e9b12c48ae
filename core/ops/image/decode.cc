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
              "Pins the element type of any_data, which otherwise is uint16 for a batch "
              "with a 16-bit file and uint8 for the rest. As uint16, 8-bit values are "
              "unchanged; as uint8, 16-bit values keep their high byte.",
          .choices = {"uint8", "uint16"}};
}

ArgSpec deep_gray_arg() {
  return {.name = "allow_16_bit_gray",
          .type = ArgType::kBool,
          .doc =
              "Whether to take gray files of more than 8 bits, which Pillow clips to 255 where "
              "rgb, bgr and gray keep the high byte. If false, each is a bad sample.",
          .default_value = true};
}

void check_args(const GivenArgs& args) {
  require(!args.has("dtype") || args.values.dtype("dtype") == DType::kUint8 ||
              decode_options_from(args.values).type == OutputType::kAnyData,
          "argument 'dtype' is uint16, which needs output_type any_data; other images are uint8");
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
      .check(check_args)
      .makes_window();
}

void decode_images(RunContext& ctx, ViewOf view_of) {
  Decoding decoding(ctx, std::move(view_of));
  (ctx.on_gpu() ? decode_on_gpu : decode_on_cpu)(ctx, decoding);
  decoding.finish_output();
  add_matrices(ctx, [&](int64_t i) { return decoding.map(i); });
}

}  // namespace feedline
