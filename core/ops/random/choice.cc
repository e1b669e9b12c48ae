// `random.choice`: draws items of a list, with replacement.
#include <cstring>
#include <numeric>

#include "data/element.h"
#include "ops/random/distribution.h"

namespace feedline::draws {
namespace {

void run(RunContext& ctx);

const Registration kChoice(
    Schema("random.choice", "Draws items of a list, with replacement, on the host.")
        .input({.name = "a",
                .doc = "The items, along the first axis. An integer scalar stands for the numbers "
                       "from 0 up to, not including, itself."})
        .input(shape_like_input())
        .output({.name = "values",
                 .doc = "Of the items' type. The axes that are drawn come before an item's own."})
        .arg({.name = "p",
              .type = ArgType::kFloat,
              .doc = "A weight for each item, in proportion to which it is drawn. By default all "
                     "are equal.",
              .per_sample = true,
              .max_count = kAnyCount,
              .min = 0})
        .arg(shape_arg())
        .random()
        .check([](const GivenArgs& given) { check_shape(given, 1); })
        .cpu(run));

int64_t count_items(const Batch& items, int64_t sample) {
  const int64_t count = items.rank() > 0 ? items.shape(sample)[0]
                                         : load_as<int64_t>(items.dtype(), items.data(sample), 0);
  require_fit(count > 0, "there are ", count, " items to choose from, expected at least 1");
  return count;
}

std::vector<double> running_totals(std::span<const double> weights, int64_t count) {
  require_fit(std::ssize(weights) == count, "argument 'p' has ", weights.size(),
              " values, expected one for each of the ", count, " items");
  std::vector<double> totals(count);
  std::partial_sum(weights.begin(), weights.end(), totals.begin());
  require(std::isnormal(totals.back()), "argument 'p' adds up to ", totals.back(),
          ", expected a positive, finite number");
  return totals;
}

void draw_sample(const RunContext& ctx, int64_t sample, const Numbers& weights, int64_t num_draws,
                 const Batch& output) {
  const Batch& items = ctx.input();
  const int64_t count = count_items(items, sample);
  std::vector<double> totals;
  if (weights) totals = running_totals(weights.list(sample), count);
  if (output.elements(sample) == 0) return;
  const int64_t item_bytes = output.bytes(sample) / num_draws;
  Random random = ctx.random(sample);
  for (int64_t k = 0; k < num_draws; ++k) {
    // The first item whose total reaches a draw above 0, and so never one without weight.
    const int64_t chosen =
        weights ? std::ranges::lower_bound(totals, (1 - random.uniform()) * totals.back()) -
                      totals.begin()
                : random.below(count);
    const void* item = &chosen;  // Its low bytes are the number in any narrower type.
    if (items.rank() > 0) item = items.data(sample) + chosen * item_bytes;
    std::memcpy(output.data(sample) + k * item_bytes, item, item_bytes);
  }
}

void run(RunContext& ctx) {
  const Batch& items = ctx.input();
  if (items.rank() == 0 && (is_floating(items.dtype()) || items.dtype() == DType::kBool)) {
    fail(Status::kWrongType, "input 'a' is a ", items.dtype(),
         " scalar, expected an integer or a list of items");
  }
  const DrawnShapes shapes(ctx, 1);
  SampleType type = shapes.type(items.dtype());
  if (items.rank() > 1) type = {type.dtype, type.rank + items.rank() - 1};
  validate(type);
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    Shape shape = shapes.of(i);
    for (int axis = 1; axis < items.rank(); ++axis) shape.push_back(items.shape(i)[axis]);
    return shape;
  });
  const Numbers weights = ctx.numbers("p");
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) { draw_sample(ctx, i, weights, shapes.of(i).volume(), output); },
      [&](int64_t i) { return 1 + kCostOfDraw * output.elements(i); });
}

}  // namespace
}  // namespace feedline::draws
