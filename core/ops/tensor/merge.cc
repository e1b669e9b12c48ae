// `merge`: joins the two branches of a condition.
#include <array>

#include "data/strided.h"
#include "op/run_context.h"

namespace feedline {
namespace {

constexpr std::array kSides = {"if_true", "if_false"};

bool is_guessed(const Batch& side) { return side.mask && side.mask->type_is_guessed; }

SampleType common_type(const Batch& a, const Batch& b) {
  if (is_guessed(a)) return b.type();
  if (is_guessed(b)) return a.type();
  if (a.dtype() != b.dtype()) {
    fail(Status::kWrongType, "one branch gives ", a.dtype(), " and the other ", b.dtype(),
         "; cast one of them");
  }
  require(a.rank() == b.rank(), "one branch gives samples of rank ", a.rank(),
          " and the other of rank ", b.rank());
  require(a.layout().empty() || b.layout().empty() || a.layout() == b.layout(),
          "one branch gives the layout '", a.layout(), "' and the other '", b.layout(), "'");
  return a.layout().empty() ? b.type() : a.type();
}

void run(RunContext& ctx) {
  const SampleType type = common_type(ctx.input(0), ctx.input(1));
  const Numbers condition = ctx.numbers("condition");
  const auto side_of = [&](int64_t i) -> size_t { return condition.flag(i) ? 0 : 1; };
  std::array<int64_t, 2> counts = {};
  ctx.for_each_sample([&](int64_t i) {
    const Batch& side = ctx.input(side_of(i));
    require(!side.mask || !side.mask->absent[i], "the condition chooses input '",
            kSides[side_of(i)], "', which was computed under another condition and lacks it");
    ++counts[side_of(i)];
  });

  // A step that takes one branch only needs no copy.
  if ((counts[0] == 0) != (counts[1] == 0)) {
    Batch output = ctx.input(counts[0] > 0 ? 0 : 1);
    output.set_layout(type.layout);
    return ctx.add_output(std::move(output));
  }
  const Batch& output =
      ctx.add_output(type, [&](int64_t i) { return ctx.input(side_of(i)).shape(i); });
  const auto runs_of = [&](int64_t i) {
    return Runs{ctx.input(side_of(i)).data(i), output.data(i), 1, output.bytes(i)};
  };
  if (!ctx.on_gpu()) {
    return ctx.for_each_sample_in_parallel([&](int64_t i) { gather_on_host({runs_of(i)}); },
                                           [&](int64_t i) { return output.bytes(i); });
  }
  std::vector<Runs> samples;
  ctx.for_each_sample([&](int64_t i) {
    if (output.bytes(i) > 0) samples.push_back(runs_of(i));
  });
  if (!samples.empty()) gather_on_stream(samples, ctx.work());
}

const Registration kMerge(
    Schema("merge",
           "Takes each sample from one of two branches. Both have the same type, rank and layout, "
           "and each needs only the samples that are taken from it; see the argument `when`.")
        .input({.name = kSides[0], .doc = "The samples for which the condition holds."})
        .input({.name = kSides[1], .doc = "The other samples."})
        .output({.name = "data", .doc = "All the samples."})
        .arg({.name = "condition",
              .type = ArgType::kBool,
              .doc = "Whether the sample is the first input's.",
              .required = true,
              .per_sample = true})
        .follows_any_input()
        .merges()
        .cpu_and_gpu(run));

}  // namespace
}  // namespace feedline
