// decoders.number.
#include "codec/number.h"

#include "op/common_args.h"
#include "ops/bytes/samples.h"

namespace feedline {
namespace {

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  check_bytes(input, "text");
  const DType dtype = ctx.args().dtype("dtype");
  const Batch& output = ctx.add_output({dtype, 0}, [](int64_t) { return Shape(); });
  std::fill_n(output.packed_data(), output.total_bytes(), std::byte{0});
  ctx.for_each_sample(
      [&](int64_t i) { store_number(parse_number(bytes_of(input, i)), dtype, output.data(i)); });
}

const Registration kDecodeNumber(
    Schema("decoders.number",
           "Reads a number that is written as text, such as the label in a shard's `.cls`. Other "
           "text, and a number that `dtype` cannot hold, make a bad sample.")
        .input(text_input("text", "uint8. White space around the number is passed over."))
        .output({.name = "number", .doc = "A scalar."})
        .arg(dtype_arg("The number's type.", "int32"))
        .cpu(run));

}  // namespace
}  // namespace feedline
