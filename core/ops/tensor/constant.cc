// `constant`: the same tensor for every sample.
#include <cstring>

#include "data/element.h"
#include "op/common_args.h"
#include "ops/tensor/block.h"

namespace feedline::tensor {
namespace {

// A tensor up to this size is written out for each sample, as a packed batch is the quickest to
// read. A larger one is held once, and all the samples of every batch are that memory.
constexpr int64_t kMostRepeatedBytes = 1024;

void check_args(const GivenArgs& given);
void run(RunContext& ctx);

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
        .cpu_and_gpu(run));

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

// Writes the tensor once, in host memory.
void write_elements(const Args& args, std::byte* to) {
  visit_dtype(type_of(args).dtype, [&]<class T>(T) {
    T* out = reinterpret_cast<T*>(to);
    const auto store = [&](const auto& values) {
      if (values.size() == 1) {
        std::fill_n(out, shape_of(args).volume(), convert<T>(values[0]));
      } else {
        for (const auto value : values) *out++ = convert<T>(value);
      }
    };
    args.has("idata") ? store(args.integers("idata")) : store(args.floats("fdata"));
  });
}

// The output is packed, so one block repeats the sample over all of it.
void repeat_on_stream(const std::vector<std::byte>& sample, const Batch& output, Work& work) {
  if (output.total_bytes() == 0) return;
  const int64_t count = std::ssize(sample) / size_of(output.dtype());
  Block block(nullptr, {output.total_bytes() / std::ssize(sample), count});
  block.out = output.packed_data();
  if (count == 1) {
    block.axes[0].last = 0;
    std::memcpy(&block.fill.bits, sample.data(), sample.size());
  } else {
    block.in = work.upload(sample);
    block.axes[0].stride = 0;
  }
  copy_on_stream({block.simplified()}, size_of(output.dtype()), {}, work);
}

void run(RunContext& ctx) {
  const SampleType type = type_of(ctx.args());
  const Shape shape = shape_of(ctx.args());
  const auto write = [&](std::byte* to) { write_elements(ctx.args(), to); };
  const int64_t bytes = shape.volume() * size_of(type.dtype);
  if (bytes > kMostRepeatedBytes) {
    const Batch table = ctx.kept_table(type, shape, write);
    return ctx.add_output(table.select(std::vector<int64_t>(ctx.size(), 0)));
  }
  std::vector<std::byte> sample(bytes);
  write(sample.data());
  const Batch& output = ctx.add_output(type, [&](int64_t) { return shape; });
  if (ctx.on_gpu()) return repeat_on_stream(sample, output, ctx.work());
  ctx.for_each_sample([&](int64_t i) { std::ranges::copy(sample, output.data(i)); });
}

}  // namespace
}  // namespace feedline::tensor
