// `random.beta`. Stored results depend on every bit, so the arithmetic must never change.
#include "ops/random/beta.h"

#include "data/element.h"
#include "ops/random/distribution.h"
#include "ops/random/exponential.h"
#include "ops/random/normal.h"

namespace feedline::draws {
namespace {

void run(RunContext& ctx);

ArgSpec parameter_arg(const char* name, const char* doc) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = 1.0,
          .per_sample = true,
          .min = 0};
}

const Registration kBeta(
    Schema("random.beta", "Draws numbers from 0 to 1 from a beta distribution, on the host.")
        .input(shape_like_input())
        .output({.name = "values", .doc = "By default, one scalar for each sample."})
        .arg(parameter_arg("alpha", "Above 0. A larger one moves the draws towards 1."))
        .arg(parameter_arg("beta", "Above 0. A larger one moves the draws towards 0."))
        .arg(shape_arg())
        .arg({.name = "dtype",
              .type = ArgType::kDType,
              .doc = "The output's element type.",
              .default_value = "float32",
              .choices = {"float32", "float64"}})
        .random()
        .check([](const GivenArgs& given) { check_shape(given, 0); })
        .cpu(run));

void run(RunContext& ctx) {
  const Numbers alphas = ctx.numbers("alpha");
  const Numbers betas = ctx.numbers("beta");
  const DrawnShapes shapes(ctx, 0);
  const Batch& output = ctx.add_output(shapes.type(ctx.args().dtype("dtype")),
                                       [&](int64_t i) { return shapes.of(i); });
  const auto draw_sample = [&](int64_t i) {
    const double a = alphas.number(i);
    const double b = betas.number(i);
    require(a > 0 && b > 0, "argument '", a > 0 ? "beta" : "alpha",
            "' is 0, expected a positive number");
    Random random = ctx.random(i);
    for (int64_t k = 0; k < output.elements(i); ++k) {
      const double value = beta(random, a, b);
      if (output.dtype() == DType::kFloat32) {
        output.data<float>(i)[k] = static_cast<float>(value);
      } else {
        output.data<double>(i)[k] = value;
      }
    }
  };
  ctx.for_each_sample_in_parallel(
      draw_sample, [&](int64_t i) { return 1 + 16 * kCostOfDraw * output.elements(i); });
}

}  // namespace

// By the method of Marsaglia and Tsang (2000).
double log_of_gamma(Random& draws, double shape) {
  const Random random(draws.below(INT64_MAX), 0);
  const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  const double c = 1 / (3 * std::sqrt(d));
  const double boost =
      shape < 1 ? logarithm(1 - random.uniform_at(0)) / std::max(shape, 1e-300) : 0;
  for (uint64_t index = 1;; index += 2) {
    const double x = standard_normal(random.bits_at(index));
    const double root = 1 + c * x;
    if (root <= 0) continue;
    const double v = root * root * root;
    if (logarithm(1 - random.uniform_at(index + 1)) <= x * x / 2 + d * (1 - v + logarithm(v))) {
      return logarithm(d) + logarithm(v) + boost;
    }
  }
}

double beta(Random& random, double alpha, double beta) {
  const double first = log_of_gamma(random, alpha);
  const double log_of_odds = first - log_of_gamma(random, beta);
  const double lesser = exponential(-std::abs(log_of_odds));
  return (log_of_odds < 0 ? lesser : 1) / (1 + lesser);
}

}  // namespace feedline::draws
