#include "ops/readers/records/feature_spec.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"

namespace feedline {
namespace {

constexpr size_t kMostSides = 7;
constexpr int64_t kMostValues = int64_t{1} << 31;

// Empty unless the text is numbers with commas between them.
template <class Number>
std::optional<std::vector<Number>> numbers_in(std::string_view text) {
  std::vector<Number> numbers;
  const auto drop_spaces = [&] {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  };
  for (drop_spaces(); !text.empty(); drop_spaces()) {
    if (!numbers.empty() && text[0] != ',') return std::nullopt;
    if (!numbers.empty()) text.remove_prefix(1);
    drop_spaces();
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), numbers.emplace_back());
    if (error != std::errc()) return std::nullopt;
    text.remove_prefix(end - text.data());
  }
  return numbers;
}

// Takes the name and the type off the text. A name may hold colons too.
FeatureSpec take_name_and_kind(std::string_view& text) {
  for (size_t colon = text.find(':'); colon != text.npos; colon = text.find(':', colon + 1)) {
    const size_t end = std::min(text.find_first_of("[=", colon), text.size());
    for (const FeatureKind kind : {FeatureKind::kString, FeatureKind::kFloat, FeatureKind::kInt}) {
      if (text.substr(colon + 1, end - colon - 1) != name_of(kind)) continue;
      FeatureSpec spec = {std::string(text.substr(0, colon)), kind};
      text.remove_prefix(end);
      return spec;
    }
  }
  fail(Status::kInvalidArgument, "expected a name, a colon and one of string, int64 and float32, ",
       "as in \"image:string\" or \"label:int64[1]\"");
}

void take_shape(std::string_view& text, FeatureSpec& spec) {
  if (!text.starts_with('[')) {
    if (spec.kind != FeatureKind::kString) spec.shape = {-1};
    return;
  }
  const size_t close = text.find(']');
  const auto sides = numbers_in<int64_t>(text.substr(1, close - 1));
  require(close != text.npos && sides && sides->size() <= kMostSides, "expected a shape of up to ",
          kMostSides, " sides, such as [], [1] or [-1, 4]");
  text.remove_prefix(close + 1);
  spec.shape = *sides;
  int64_t count = 1;
  for (size_t k = spec.shape.empty() || spec.shape[0] != -1 ? 0 : 1; k < spec.shape.size(); ++k) {
    require(spec.shape[k] > 0 && spec.shape[k] <= kMostValues / count,
            "expected positive sides, of which only the first may be -1, and up to 2^31 values");
    count *= spec.shape[k];
  }
  if (spec.kind == FeatureKind::kString && spec.shape == std::vector<int64_t>{1}) spec.shape = {};
}

void take_default(std::string_view text, FeatureSpec& spec) {
  require(text.starts_with('='), "expected '=' and a default after the shape");
  require(!spec.has_any_length(), "a default needs a fixed shape, such as [] or [1]; a list that ",
          "is missing is empty");
  text.remove_prefix(1);
  spec.default_text = text;
  FeatureValues& values = spec.default_numbers;
  values.kind = spec.kind;
  if (spec.kind == FeatureKind::kString) return;
  if (spec.kind == FeatureKind::kFloat) {
    values.floats = numbers_in<float>(text).value_or(values.floats);
  } else {
    values.integers = numbers_in<int64_t>(text).value_or(values.integers);
  }
  require(values.size() == 1 || values.size() == spec.fixed_count(), "expected one ",
          name_of(spec.kind), " for the default, or as many as the shape holds");
}

}  // namespace

const char* name_of(FeatureKind kind) {
  if (kind == FeatureKind::kString) return "string";
  return kind == FeatureKind::kFloat ? "float32" : "int64";
}

int64_t FeatureSpec::fixed_count() const {
  int64_t count = 1;
  for (const int64_t side : shape) count *= std::abs(side);
  return count;
}

FeatureSpec parse_feature_spec(std::string_view text) {
  try {
    std::string_view rest = text;
    FeatureSpec spec = take_name_and_kind(rest);
    take_shape(rest, spec);
    if (!rest.empty()) take_default(rest, spec);
    return spec;
  } catch (const Error& error) {
    throw error.within(cat("argument 'features' has '", text, "'"));
  }
}

}  // namespace feedline
