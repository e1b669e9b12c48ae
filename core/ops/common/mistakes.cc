#include "ops/common/mistakes.h"

#include "data/element.h"
#include "op/common_args.h"

namespace feedline {
namespace {

// The first of the argument's values, in any live sample, for which `matches` holds.
template <class Matches>
std::optional<double> find_value(const RunContext& ctx, const char* argument,
                                 const Matches& matches) {
  if (const Batch* batch = ctx.per_sample(argument)) {
    for (int64_t i = 0; i < ctx.size(); ++i) {
      for (int64_t k = 0; !ctx.failed(i) && k < batch->elements(i); ++k) {
        const auto value = load_as<double>(batch->dtype(), batch->data(i), k);
        if (matches(value)) return value;
      }
    }
  } else if (ctx.args().has(argument)) {
    for (const double value : ctx.args().floats(argument)) {
      if (matches(value)) return value;
    }
  }
  return std::nullopt;
}

bool is_fraction(double value) { return value > 0 && value < 1; }

double stored_as(DType dtype, double value) {
  const uint64_t bits = bits_as(dtype, value);
  return load_as<double>(dtype, &bits, 0);
}

}  // namespace

void warn_if_meant_for_unit_range(const RunContext& ctx, const char* argument) {
  const DType dtype = ctx.input().dtype();
  if (dtype != DType::kUint8 && dtype != DType::kUint16) return;
  if (find_value(ctx, argument, [](double value) { return value > 1; })) return;
  const std::optional<double> fraction = find_value(ctx, argument, is_fraction);
  if (!fraction) return;
  const double white = stored_as(dtype, HUGE_VAL);
  ctx.warn(argument, cat("argument '", argument, "' holds ", *fraction,
                         ", which suits pixels from 0 to 1, but ", dtype, " pixels run to ", white,
                         "; multiply such values by ", white));
}

void warn_if_lost_in(const RunContext& ctx, const char* argument, DType dtype) {
  if (is_floating(dtype) || dtype == DType::kBool) return;
  const std::optional<double> lost = find_value(ctx, argument, [&](double value) {
    return is_fraction(value) || !(std::abs(stored_as(dtype, value) - value) <= 0.5);
  });
  if (!lost) return;
  const bool meant_for_unit_range = is_fraction(*lost) && dtype == DType::kUint8;
  ctx.warn(argument, cat("argument '", argument, "' holds ", *lost, ", which becomes ",
                         stored_as(dtype, *lost), " in ", dtype,
                         meant_for_unit_range ? ", whose pixels run to 255" : "",
                         "; give a value of that type, or use a type that holds this one"));
}

void warn_if_axes_are_overridden(const GivenArgs& given) {
  if (!text_of(given.values, "axis_names").empty())
    given.warn_if_given("axes", "beside 'axis_names'");
}

void warn_if_layout_is_dropped(const RunContext& ctx, const char* argument,
                               const SampleType& output) {
  if (text_of(ctx.args(), argument).empty() || !output.layout.empty()) return;
  ctx.warn(argument, cat("argument '", argument, "' has no effect, as the input has no layout; ",
                         "give it one with reshape's 'layout'"));
}

}  // namespace feedline
