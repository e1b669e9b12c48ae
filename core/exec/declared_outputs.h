// What the options `output_dtype`, `output_ndim` and `output_layout` say the outputs must be.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/batch.h"
#include "op/args.h"

namespace feedline {

class DeclaredOutputs {
 public:
  // From checked options.
  explicit DeclaredOutputs(const Args& options);

  // Throws unless each option has one value for all the outputs, or one for each.
  void check_count(size_t num_outputs) const;

  // Throws, with its name, for the first batch that is not as declared.
  void check(std::span<const Batch> batches, std::span<const std::string> names) const;

 private:
  // Each is empty if its option has not been given.
  std::vector<std::optional<DType>> dtypes_;
  std::vector<int64_t> ranks_;
  std::vector<std::string> layouts_;
};

}  // namespace feedline
