// The window that the arguments of `crop` describe.
#pragma once

#include <vector>

#include "ops/image/window.h"

namespace feedline {

class CropWindow {
 public:
  static std::vector<ArgSpec> args();
  // An operator that lacks these refuses a window larger than the image.
  static std::vector<ArgSpec> out_of_bounds_args();
  static void check(const GivenArgs& given);
  static Demand demand(const RunContext& ctx);

  explicit CropWindow(const RunContext& ctx);

  Window operator()(int64_t sample, const ImageAxes& image) const;

 private:
  WindowAxis place(double size, double position, int64_t room) const;

  Numbers size_;
  Numbers height_;
  Numbers width_;
  Numbers y_;
  Numbers x_;
  bool truncates_;
  std::string policy_;  // Empty if the operator has none.
  bool pads_;
  bool trims_;
};

}  // namespace feedline
