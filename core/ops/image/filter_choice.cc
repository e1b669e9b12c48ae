#include "ops/image/filter_choice.h"

namespace feedline {
namespace {

struct NamedFilter {
  std::string_view name;
  Filter filter;
};

// A filter's place here is its number, as in DALI.
constexpr NamedFilter kFilters[] = {
    {"nn", Filter::kNearest},        {"linear", Filter::kLinear},
    {"cubic", Filter::kCubic},       {"lanczos3", Filter::kLanczos3},
    {"triangular", Filter::kLinear}, {"gaussian", Filter::kGaussian}};

Numbers filter_numbers(const RunContext& ctx, std::string_view name) {
  if (ctx.per_sample(name) != nullptr) return ctx.numbers(name);
  if (!ctx.args().has(name)) return {};
  const auto* named = std::ranges::find(kFilters, ctx.args().string(name), &NamedFilter::name);
  return Numbers(Value(named - std::begin(kFilters)));
}

}  // namespace

ArgSpec filter_arg(const char* name, const char* doc, std::optional<Value> default_value) {
  ArgSpec spec = {.name = name,
                  .type = ArgType::kString,
                  .doc = doc,
                  .default_value = std::move(default_value),
                  .per_sample = true,
                  .min = 0,
                  .max = std::size(kFilters) - 1,
                  .choice_prefix = "interp_"};
  for (const NamedFilter& named : kFilters) spec.choices.emplace_back(named.name);
  return spec;
}

FilterChoices::FilterChoices(const RunContext& ctx)
    : general_(filter_numbers(ctx, "interp_type")),
      shrinking_(filter_numbers(ctx, "min_filter")),
      enlarging_(filter_numbers(ctx, "mag_filter")),
      antialias_(ctx.args().flag("antialias")) {}

FilterChoice FilterChoices::operator()(int64_t sample) const {
  const int64_t general = general_.integer(sample);
  const auto filter_of = [&](const Numbers& own) {
    return kFilters[own ? own.integer(sample) : general].filter;
  };
  return {filter_of(shrinking_), filter_of(enlarging_), antialias_};
}

}  // namespace feedline
