// A node's arguments, as a plug-in reads them: by name, sample and index.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "op/run_context.h"

namespace feedline::plugin {

// It never changes once it is made, so tasks may read it at the same time. What the schema does not
// have, and a read of the wrong type, are the plug-in's errors.
class Arguments {
 public:
  // For a reader that is being opened.
  Arguments(std::span<const ArgSpec> specs, const Args& constants)
      : specs_(specs), constants_(constants) {}

  // For a node that is being checked.
  Arguments(std::span<const ArgSpec> specs, const GivenArgs& given)
      : specs_(specs), constants_(given.values), given_(&given) {}

  // For a batch. It fails each sample that has a value which the schema refuses.
  Arguments(std::span<const ArgSpec> specs, RunContext& context);

  bool has(std::string_view name) const;
  int64_t count(std::string_view name, int64_t sample) const;
  double number(std::string_view name, int64_t sample, int64_t index) const;
  int64_t integer(std::string_view name, int64_t sample, int64_t index) const;
  const char* string(std::string_view name, int64_t index) const;

 private:
  using List = std::optional<std::span<const double>>;  // None for a sample that has failed.

  struct PerSample {
    const ArgSpec* spec;
    Numbers numbers;
    std::vector<List> lists;
  };

  const ArgSpec& spec_of(std::string_view name) const;
  const ArgSpec& readable(std::string_view name) const;
  const PerSample* per_sample(const ArgSpec& spec) const;
  const Value& constant(const ArgSpec& spec, int64_t index) const;
  static List list_of(const PerSample& values, int64_t sample);

  std::span<const ArgSpec> specs_;
  const Args& constants_;
  const GivenArgs* given_ = nullptr;
  std::vector<PerSample> per_sample_;
};

}  // namespace feedline::plugin
