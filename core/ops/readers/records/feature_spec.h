// What a program wants of one feature of its records, written as "name:type[shape]=default".
#pragma once

#include <optional>
#include <string>

#include "ops/readers/records/example.h"

namespace feedline {

const char* name_of(FeatureKind kind);

struct FeatureSpec {
  std::string name;
  FeatureKind kind = FeatureKind::kNone;

  // The first side may be -1, for any length. A string's own length is not among them.
  std::vector<int64_t> shape = {};

  // For a record that lacks the feature: the text of a string, or one number, or all of them.
  std::optional<std::string> default_text = {};
  FeatureValues default_numbers = {};

  bool has_any_length() const { return !shape.empty() && shape[0] < 0; }

  // The values of a sample, or of one of its rows if it has any length.
  int64_t fixed_count() const;
};

// Fails with kInvalidArgument.
FeatureSpec parse_feature_spec(std::string_view text);

}  // namespace feedline
