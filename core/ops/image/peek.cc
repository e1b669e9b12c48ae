// peek_image_shape.
#include "data/element.h"
#include "op/encoded_input.h"
#include "ops/image/encoded.h"

namespace feedline {
namespace {

void run_cpu(RunContext& ctx) {
  check_encoded(ctx.input(), "image");
  DecodeOptions options = decode_options_from(ctx.args());
  if (ctx.args().has("image_type"))
    options.type = output_type_named(ctx.args().string("image_type"));
  const Batch& shapes =
      ctx.add_output({ctx.args().dtype("dtype"), 1}, [](int64_t) { return Shape{3}; });
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) {
        const DecodedShape shape =
            decoded_shape(peek_image(file_in(ctx.input(), i), options), options);
        visit_dtype(shapes.dtype(), [&]<class T>(T) {
          T* to = shapes.data<T>(i);
          for (const int64_t n : {shape.height, shape.width, shape.channels}) *to++ = convert<T>(n);
        });
      },
      [](int64_t) { return kHeaderCost; });
}

const Registration kPeekImageShape(
    Schema("peek_image_shape",
           "The shape that decoders.image gives each file with the same arguments, from the "
           "file's header alone.")
        .input(encoded_input())
        .output({.name = "shapes", .doc = "Height, width and channels."})
        .args(decoding_args())
        .arg({.name = "dtype",
              .type = ArgType::kDType,
              .doc = "The type of the three numbers.",
              .default_value = "int64",
              .choices = {"int32", "uint32", "int64", "uint64", "float32", "float64"}})
        .arg({.name = "image_type",
              .type = ArgType::kString,
              .doc = "The same as `output_type`.",
              .choices = find_spec(decoding_args(), "output_type").choices})
        .check([](const GivenArgs& given) { given.at_most_one_of({"image_type", "output_type"}); })
        .cpu(run_cpu));

}  // namespace
}  // namespace feedline
