#include "ops/tensor/one_hot.h"

#include "data/words.h"
#include "op/common_args.h"
#include "ops/common/axes.h"
#include "ops/common/mistakes.h"

namespace feedline::tensor {
namespace {

void run(RunContext& ctx);

ArgSpec value_arg(const char* name, const char* doc, double value) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = value,
          .per_sample = true,
          .non_finite = true};
}

const Registration kOneHot(
    Schema("one_hot",
           "Turns each label into an axis with an element for each class. A label that is no "
           "class gives `off_value` throughout.")
        .input({.name = "labels", .doc = "Class numbers, in any shape. Fractions are dropped."})
        .output({.name = "data", .doc = "The labels' shape with one more axis."})
        .arg({.name = "num_classes",
              .type = ArgType::kInt,
              .doc = "The extent of the new axis.",
              .required = true,
              .min = 1,
              .max = kLargestIndex})
        .arg(axis_arg("Where the new axis is in the output. Without this it is the last, or the "
                      "only one if every sample has one label."))
        .arg(text_arg("axis_name", "The new axis's letter, without which the layout is dropped."))
        .arg(value_arg("on_value", "The element of the label's class.", 1))
        .arg(value_arg("off_value", "The elements of the other classes.", 0))
        .arg(dtype_arg("The output's element type.", "float32"))
        .cpu_and_gpu(run));

template <class Word>
void encode_on_host(const Encoding& sample, DType labels) {
  auto* out = static_cast<Word*>(sample.out);
  std::fill_n(out, sample.count, static_cast<Word>(sample.off));
  const int64_t inner = sample.inner.value();
  for (int64_t k = 0; k < sample.count / sample.classes.value(); ++k) {
    const int64_t label = sample.class_at(k, labels);
    if (label < 0) continue;
    const int64_t outer = sample.inner.quotient(k);
    out[(outer * sample.classes.value() + label - outer) * inner + k] =
        static_cast<Word>(sample.on);
  }
}

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  const Args& args = ctx.args();
  const DType dtype = args.dtype("dtype");
  const int64_t classes = args.integer("num_classes");
  std::optional<bool> single;  // With no sample to look at, the rank tells labels from masks.
  ctx.for_each_sample([&](int64_t i) { single = single.value_or(true) && input.elements(i) == 1; });
  const bool scalars = !args.has("axis") && single.value_or(input.rank() <= 1);
  const SampleType before =
      scalars ? SampleType{dtype} : SampleType{dtype, input.rank(), input.layout()};
  const int axis = axis_at(args.has("axis") ? args.integer("axis") : -1, before.rank + 1, "axis");
  const Batch& output = ctx.add_output(with_axis(before, axis, axis_name_of(args)), [&](int64_t i) {
    return with_axis(scalars ? Shape() : input.shape(i), axis, classes);
  });

  warn_if_layout_is_dropped(ctx, "axis_name", output.type());
  for (const char* name : {"on_value", "off_value"}) warn_if_lost_in(ctx, name, dtype);
  const Numbers on = ctx.numbers("on_value");
  const Numbers off = ctx.numbers("off_value");
  const auto encoding_of = [&](int64_t i) {
    const int64_t inner = std::max<int64_t>(output.shape(i).volume(axis + 1, output.rank()), 1);
    return Encoding{input.data(i),
                    output.data(i),
                    output.elements(i),
                    Divisor(classes),
                    Divisor(inner),
                    bits_as(dtype, on.number(i)),
                    bits_as(dtype, off.number(i))};
  };
  if (ctx.on_gpu()) {
    std::vector<Encoding> samples;
    ctx.for_each_sample([&](int64_t i) { samples.push_back(encoding_of(i)); });
    return encode_on_stream(samples, input.dtype(), size_of(dtype), ctx.work());
  }
  ctx.for_each_sample_in_parallel([&](int64_t i) {
    visit_word(size_of(dtype),
               [&]<class Word>(Word) { encode_on_host<Word>(encoding_of(i), input.dtype()); });
  });
}

}  // namespace
}  // namespace feedline::tensor
