// The filter that the arguments of `resizing_args` choose for an axis.
#pragma once

#include "op/run_context.h"
#include "ops/image/filter.h"

namespace feedline {

// That of one sample. A step is the input pixels for each output pixel.
struct FilterChoice {
  Filter shrinking;
  Filter enlarging;
  bool antialias;

  Filter filter_for(double start, double step) const {
    if (step == 1 && start == std::floor(start)) return Filter::kNearest;
    return step > 1 ? shrinking : enlarging;
  }

  double stretch_for(double step) const { return antialias ? std::max(step, 1.0) : 1.0; }
};

// An argument that names a filter, or that gives each sample the number of one.
ArgSpec filter_arg(const char* name, const char* doc, std::optional<Value> default_value = {});

class FilterChoices {
 public:
  explicit FilterChoices(const RunContext& ctx);

  FilterChoice operator()(int64_t sample) const;

 private:
  Numbers general_;
  Numbers shrinking_;
  Numbers enlarging_;
  bool antialias_;
};

}  // namespace feedline
