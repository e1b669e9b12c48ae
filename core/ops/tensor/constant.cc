// `constant`: the same tensor for every sample.
#include <cstring>

#include "data/element.h"
#include "data/words.h"
#include "op/common_args.h"
#include "ops/tensor/block.h"

namespace feedline::tensor {
namespace {

void check_args(const GivenArgs& given);
void run_cpu(RunContext& ctx);
void run_gpu(RunContext& ctx);

const Registration kConstant(
    Schema("constant", "A batch whose samples are all the given tensor.")
        .output({.name = "data", .doc = "The tensor, once for each sample."})
        .arg({.name = "idata",
              .type = ArgType::kInt,
              .doc = "The elements in row-major order, as integers, or one to fill the shape with.",
              .min_count = 0,
              .max_count = kAnyCount})
        .arg({.name = "fdata",
              .type = ArgType::kFloat,
              .doc = "The same as floats, in place of `idata`. They are converted as by `cast`.",
              .min_count = 0,
              .max_count = kAnyCount,
              .non_finite = true})
        .arg(integers_arg("shape", "By default one axis. An empty list makes a scalar.", 0,
                          kLargestIndex, /*per_sample=*/false))
        .arg(dtype_arg("By default int32 for `idata` and float32 for `fdata`."))
        .arg(text_arg("layout", "A letter for each axis."))
        .check(check_args)
        .cpu(run_cpu)
        .gpu(run_gpu));

int64_t count_of(const Args& args) {
  return static_cast<int64_t>(args.find(args.has("idata") ? "idata" : "fdata")->size());
}

Shape shape_of(const Args& args) {
  return args.has("shape") ? Shape(args.integers("shape")) : Shape{count_of(args)};
}

SampleType type_of(const Args& args) {
  const DType natural = args.has("idata") ? DType::kInt32 : DType::kFloat32;
  return {args.dtype_or(natural), shape_of(args).rank(), text_of(args, "layout")};
}

void check_args(const GivenArgs& given) {
  const Args& args = given.values;
  given.at_most_one_of({"idata", "fdata"});
  require(given.has("idata") || given.has("fdata"), "argument 'idata' or 'fdata' is required");
  const Shape shape = shape_of(args);
  require(count_of(args) == shape.volume() || count_of(args) == 1, "there are ", count_of(args),
          " values, expected 1 or the ", shape.volume(), " of the shape ", shape);
  const SampleType type = type_of(args);
  validate(type);
  if (!given.has("idata") || is_floating(type.dtype) || type.dtype == DType::kBool) return;
  for (const int64_t value : args.integers("idata")) {
    const uint64_t bits = bits_as(type.dtype, value);
    require(load_as<int64_t>(type.dtype, &bits, 0) == value, "argument 'idata' holds ", value,
            ", which does not fit in ", type.dtype);
  }
}

std::vector<std::byte> elements_of(const Args& args, DType dtype) {
  std::vector<std::byte> bytes(count_of(args) * size_of(dtype));
  visit_dtype(dtype, [&]<class T>(T) {
    T* out = reinterpret_cast<T*>(bytes.data());
    const auto store = [&](const auto& values) {
      for (const auto value : values) *out++ = convert<T>(value);
    };
    args.has("idata") ? store(args.integers("idata")) : store(args.floats("fdata"));
  });
  return bytes;
}

const Batch& add_output(RunContext& ctx) {
  const Shape shape = shape_of(ctx.args());
  return ctx.add_output(type_of(ctx.args()), [&](int64_t) { return shape; });
}

void run_cpu(RunContext& ctx) {
  const Batch& output = add_output(ctx);
  const std::vector<std::byte> bytes = elements_of(ctx.args(), output.dtype());
  visit_word(size_of(output.dtype()), [&]<class Word>(Word) {
    const std::span words(reinterpret_cast<const Word*>(bytes.data()), count_of(ctx.args()));
    ctx.for_each_sample_in_parallel([&](int64_t i) {
      if (words.size() == 1) {
        std::fill_n(output.data<Word>(i), output.elements(i), words[0]);
      } else {
        std::ranges::copy(words, output.data<Word>(i));
      }
    });
  });
}

// The output is packed, so one block repeats the values over all of it.
void run_gpu(RunContext& ctx) {
  const Batch& output = add_output(ctx);
  if (output.total_bytes() == 0) return;
  const std::vector<std::byte> bytes = elements_of(ctx.args(), output.dtype());
  const int64_t count = count_of(ctx.args());
  Block block(nullptr, {output.total_bytes() / std::ssize(bytes), count});
  block.out = output.packed_data();
  if (count == 1) {
    block.axes[0].last = 0;
    std::memcpy(&block.fill.bits, bytes.data(), bytes.size());
  } else {
    block.in = ctx.work().upload(bytes);
    block.axes[0].stride = 0;
  }
  copy_on_stream({block.simplified()}, size_of(output.dtype()), {}, ctx.work());
}

}  // namespace
}  // namespace feedline::tensor
