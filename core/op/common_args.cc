#include "op/common_args.h"

#include "data/element.h"

namespace feedline {

ArgSpec integers_arg(const char* name, const char* doc, double min, double max, bool per_sample) {
  return {.name = name,
          .type = ArgType::kInt,
          .doc = doc,
          .per_sample = per_sample,
          .min_count = 0,
          .max_count = kMaxRank,
          .min = min,
          .max = max};
}

ArgSpec text_arg(const char* name, const char* doc) {
  return {.name = name, .type = ArgType::kString, .doc = doc};
}

ArgSpec dtype_arg(const char* doc, std::optional<Value> default_value) {
  return {.name = "dtype",
          .type = ArgType::kDType,
          .doc = doc,
          .default_value = std::move(default_value)};
}

std::string text_of(const Args& args, std::string_view name) {
  return args.has(name) ? args.string(name) : "";
}

std::optional<int> common_count(RunContext& ctx, const std::function<size_t(int64_t)>& count_of,
                                const char* what) {
  std::optional<int> common;
  ctx.for_each_sample([&](int64_t i) {
    const auto count = static_cast<int>(count_of(i));
    if (!common) common = count;
    require(count == common, what, " has ", count, " values, expected ", *common,
            " as for the samples before");
  });
  if (!common) ctx.note_type_guessed();
  return common;
}

std::optional<int> common_count(RunContext& ctx, const char* argument) {
  if (ctx.per_sample(argument) == nullptr) return ctx.args().find(argument)->size();
  const Numbers lists = ctx.numbers(argument);
  return common_count(
      ctx, [&](int64_t i) { return lists.list(i).size(); },
      cat("argument '", argument, "'").c_str());
}

std::vector<double> coordinates_of(const Batch& batch, int64_t sample, const char* input) {
  require(batch.elements(sample) <= kMaxRank, "input '", input, "' has ", batch.elements(sample),
          " values, expected at most ", kMaxRank);
  std::vector<double> values(batch.elements(sample));
  for (int64_t k = 0; k < std::ssize(values); ++k) {
    values[k] = load_as<double>(batch.dtype(), batch.data(sample), k);
    require(std::abs(values[k]) <= kLargestIndex, "input '", input, "' holds ", values[k],
            ", expected a number within 2^52 of zero");
  }
  return values;
}

Shape shape_from(std::span<const double> extents) {
  Shape shape;
  for (const double extent : extents) shape.push_back(convert<int64_t>(extent));
  return shape;
}

}  // namespace feedline
