// The filter that the arguments of `resizing_args` choose for an axis.
#pragma once

#include "op/args.h"
#include "ops/image/filter.h"

namespace feedline {

// A step is the input pixels for each output pixel.
class FilterChoice {
 public:
  explicit FilterChoice(const Args& args)
      : shrinking_(named_by(args, "min_filter")),
        enlarging_(named_by(args, "mag_filter")),
        antialias_(args.flag("antialias")) {}

  Filter filter_for(double start, double step) const {
    if (step == 1 && start == std::floor(start)) return Filter::kNearest;
    return step > 1 ? shrinking_ : enlarging_;
  }

  double stretch_for(double step) const { return antialias_ ? std::max(step, 1.0) : 1.0; }

 private:
  static Filter named_by(const Args& args, std::string_view name) {
    const std::string& choice = args.string(args.has(name) ? name : "interp_type");
    if (choice == "nn") return Filter::kNearest;
    if (choice == "cubic") return Filter::kCubic;
    if (choice == "gaussian") return Filter::kGaussian;
    return choice == "lanczos3" ? Filter::kLanczos3 : Filter::kLinear;
  }

  Filter shrinking_;
  Filter enlarging_;
  bool antialias_;
};

}  // namespace feedline
