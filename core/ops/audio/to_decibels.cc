#include "ops/audio/to_decibels.h"

#include <cmath>

#include "ops/audio/clip.h"
#include "ops/audio/vectorized.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

const Registration kToDecibels(
    Schema("to_decibels",
           "Gives max(multiplier * log10(x / reference), cutoff_db). Zero and negative values give "
           "the cutoff; NaN and infinity stay as they are.")
        .input({.name = "data", .doc = "Powers or magnitudes, of any shape."})
        .output({.name = "data", .doc = "The same shapes and layout, as float32."})
        .arg({.name = "multiplier",
              .type = ArgType::kFloat,
              .doc = "10 for powers, 20 for magnitudes.",
              .default_value = 10.0,
              .per_sample = true,
              .min = 0,
              .max = 1e30})
        .arg({.name = "reference",
              .type = ArgType::kFloat,
              .doc = "The value of 0 dB. 0 means the sample's largest finite value.",
              .default_value = 0.0,
              .per_sample = true,
              .min = 0,
              .max = 1e38})
        .arg({.name = "cutoff_db",
              .type = ArgType::kFloat,
              .doc = "The lowest result.",
              .default_value = -200.0,
              .per_sample = true,
              .min = -1e38,
              .max = 1e38})
        .cpu_and_gpu(run));

float float_reference(double reference) {
  require(reference == 0 || reference >= FLT_MIN, "argument 'reference' is ", reference,
          ", which is too small for float32");
  return static_cast<float>(reference);
}

std::vector<Decibels> plan(RunContext& ctx) {
  const Batch input = float_input(ctx);
  const Batch& output = ctx.add_output(input.type(), [&](int64_t i) { return input.shape(i); });
  const Numbers multiplier = ctx.numbers("multiplier");
  const Numbers cutoff = ctx.numbers("cutoff_db");
  const Numbers reference = ctx.numbers("reference");
  std::vector<Decibels> jobs(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    jobs[i] = {.from = input.data<float>(i),
               .to = output.data<float>(i),
               .count = input.elements(i),
               .per_doubling = static_cast<float>(multiplier.number(i) * std::log10(2.0)),
               .cutoff = static_cast<float>(cutoff.number(i)),
               .reference = float_reference(reference.number(i))};
  });
  return jobs;
}

void run(RunContext& ctx) {
  const std::vector<Decibels> jobs = plan(ctx);
  if (ctx.on_gpu()) return decibels_on_stream(jobs, ctx.work());
  ctx.for_each_sample_in_parallel([&](int64_t i) { to_decibels(jobs[i]); });
}

}  // namespace
}  // namespace feedline
