// readers.tfrecord.
#include <algorithm>
#include <cstring>

#include "ops/readers/records/feature_spec.h"
#include "ops/readers/records/record_source.h"

namespace feedline {
namespace {

constexpr size_t kMostNamesShown = 40;

// In bytes touched.
constexpr int64_t kCostOfAnExample = 200;
constexpr int64_t kCostOfAnEncodedByte = 8;

// Padding every string of a list to the longest could otherwise square a record's size.
constexpr int64_t kMostPaddedBytes = int64_t{1} << 31;

std::vector<FeatureSpec> specs_in(const Args& args) {
  std::vector<FeatureSpec> specs;
  for (const std::string& text : args.strings("features")) {
    specs.push_back(parse_feature_spec(text));
  }
  return specs;
}

std::string names_in(std::string_view example) {
  std::vector<std::string_view> names;
  for_each_feature(example, [&](std::string_view name, auto) { names.push_back(name); });
  std::ranges::sort(names);
  const bool has_more = names.size() > kMostNamesShown;
  if (has_more) names.resize(kMostNamesShown);
  return cat('[', join(names), has_more ? ", ...]" : "]");
}

FeatureValues default_of(const FeatureSpec& spec) {
  FeatureValues values = spec.default_numbers;
  const int64_t count = spec.fixed_count();
  if (spec.kind == FeatureKind::kString) values.strings.assign(count, *spec.default_text);
  if (!values.floats.empty()) values.floats.resize(count, float{values.floats[0]});
  if (!values.integers.empty()) values.integers.resize(count, int64_t{values.integers[0]});
  return values;
}

// The feature's values, which fit its shape.
FeatureValues checked_values(const FeatureSpec& spec, std::string_view feature) {
  FeatureValues values = values_in(feature);
  if (values.kind != spec.kind && values.kind != FeatureKind::kNone) {
    fail(Status::kBadData, "its feature '", spec.name, "' holds ", name_of(values.kind),
         ", expected ", name_of(spec.kind));
  }
  const int64_t count = spec.fixed_count();
  if (values.size() == 0 && spec.default_text) return default_of(spec);
  if (spec.has_any_length() ? values.size() % count == 0 : values.size() == count) return values;
  fail(Status::kBadData, "its feature '", spec.name, "' has ", values.size(), " values, expected ",
       spec.has_any_length() ? "a multiple of " : "", count, " for the shape [", join(spec.shape),
       "]");
}

Shape shape_of(const FeatureSpec& spec, const FeatureValues& values) {
  Shape shape;
  for (const int64_t side : spec.shape) {
    shape.push_back(side < 0 ? values.size() / spec.fixed_count() : side);
  }
  if (spec.kind != FeatureKind::kString) return shape;
  int64_t longest = 0;
  for (const std::string_view text : values.strings) longest = std::max(longest, std::ssize(text));
  if (longest * values.size() > kMostPaddedBytes) {
    fail(Status::kBadData, "its feature '", spec.name, "' has more than 2 GiB when padded");
  }
  shape.push_back(longest);
  return shape;
}

void write(const FeatureValues& values, const Batch& output, int64_t i) {
  if (values.strings.empty()) {
    std::ranges::copy(values.floats, output.data<float>(i));
    std::ranges::copy(values.integers, output.data<int64_t>(i));
    return;
  }
  const int64_t width = output.elements(i) / values.size();
  char* row = output.data<char>(i);
  for (const std::string_view text : values.strings) {
    std::fill(std::ranges::copy(text, row).out, row + width, '\0');
    row += width;
  }
}

// `features` has each sample's message of this feature.
void add_feature(RunContext& context, const Records& records, const FeatureSpec& spec,
                 const std::vector<std::string_view>& features) {
  const bool is_text = spec.kind == FeatureKind::kString;
  std::vector<FeatureValues> values(features.size());
  context.for_each_sample_in_parallel(
      [&](int64_t i) { values[i] = checked_values(spec, features[i]); },
      [&](int64_t i) { return 1 + (is_text ? 0 : kCostOfAnEncodedByte * features[i].size()); });
  if (is_text && spec.shape.empty()) {
    std::vector<std::string_view> strings(features.size());
    context.for_each_sample([&](int64_t i) { strings[i] = values[i].strings[0]; });
    return records.add_bytes(context, strings);
  }
  const DType number = spec.kind == FeatureKind::kFloat ? DType::kFloat32 : DType::kInt64;
  const SampleType type = {is_text ? DType::kUint8 : number,
                           static_cast<int>(spec.shape.size()) + (is_text ? 1 : 0)};
  const Batch& output =
      context.add_output(type, [&](int64_t i) { return shape_of(spec, values[i]); });
  context.for_each_sample_in_parallel([&](int64_t i) { write(values[i], output, i); },
                                      [&](int64_t i) { return output.bytes(i); });
}

void note_lack(const RunContext& context, const FeatureSpec& spec, std::string_view example) {
  if (!spec.default_text && !spec.has_any_length()) {
    fail(Status::kBadData, "it has no feature '", spec.name, "', but ", names_in(example));
  }
  context.warn("lacks " + spec.name, cat("records that lack the feature '", spec.name, "' get ",
                                         spec.default_text ? "its default" : "an empty list",
                                         "; one of them has ", names_in(example)));
}

void make_outputs(const std::vector<FeatureSpec>& specs, RunContext& context,
                  const Records& records) {
  std::vector features(specs.size(), std::vector<std::string_view>(records.all.size()));
  std::vector<std::atomic<bool>> has_warned(specs.size());
  const auto find_features = [&](int64_t i) {
    std::vector<bool> is_found(specs.size());
    for_each_feature(records.all[i], [&](std::string_view name, std::string_view feature) {
      for (size_t k = 0; k < specs.size(); ++k) {
        if (specs[k].name != name) continue;
        features[k][i] = feature;
        is_found[k] = true;
      }
    });
    for (size_t k = 0; k < specs.size(); ++k) {
      if (is_found[k] || has_warned[k]) continue;
      note_lack(context, specs[k], records.all[i]);
      has_warned[k] = true;
    }
  };
  context.for_each_sample_in_parallel(find_features, [](int64_t) { return kCostOfAnExample; });
  for (size_t k = 0; k < specs.size(); ++k) add_feature(context, records, specs[k], features[k]);
}

RecordFormat format_for(const Args& args) {
  return {kTfRecordFraming,
          {{"*.tfrecord", "*.tfrecords", "*.tfrec", "*.record", "*.tfrecord.gz", "*.tfrecords.gz",
            "*-of-*[0-9]", "*-of-*[0-9].gz"}},
          [specs = specs_in(args)](RunContext& context, const Records& records) {
            make_outputs(specs, context, records);
          }};
}

const Registration kTfRecordReader(reading_records(
    Schema("readers.tfrecord",
           "Reads features of TensorFlow's Example messages from TFRecord files, and checks their "
           "checksums.")
        .output({.name = "features",
                 .doc = "A feature's values. A string is uint8 of rank 1, and a list of strings "
                        "has a row for each, padded with zeros."})
        .output_for_each("features")
        .args(record_path_args("DALI's index files, with an offset and a size on each line: one "
                               "for each of `path`."))
        .arg({.name = "features",
              .type = ArgType::kString,
              .doc = "For each output, `name:type`, then maybe a shape and `=default`, as in "
                     "`image:string`, `label:int64[1]=-1` and `boxes:float32[-1,4]`. The types are "
                     "string, int64 and float32. Numbers with no shape are a list of any length.",
              .required = true,
              .max_count = kAnyCount})
        .check([](const GivenArgs& given) { specs_in(given.values); }),
    format_for));

}  // namespace
}  // namespace feedline
