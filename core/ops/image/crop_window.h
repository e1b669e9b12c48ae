// The window that the arguments of `crop` describe.
#pragma once

#include <vector>

#include "ops/volume/windows.h"

namespace feedline {

class CropWindow {
 public:
  static std::vector<ArgSpec> args();
  static std::vector<ArgSpec> volume_args();  // The same, with those of the depth.
  // An operator that lacks these refuses a window larger than the image.
  static std::vector<ArgSpec> out_of_bounds_args();
  static void check(const GivenArgs& given);
  static Demand demand(const RunContext& ctx);

  // Whether the input is to be cut as volumes. The frames of a sequence are, if a depth is given.
  static bool cuts_depth(const RunContext& ctx);
  // Refuses the arguments that an input of images cannot follow, or warns of them.
  static void check_for_images(RunContext& ctx);

  explicit CropWindow(const RunContext& ctx);

  Window operator()(int64_t sample, const ImageAxes& image) const;
  VolumeWindow in_volume(int64_t sample, const VolumeAxes& volume) const;

 private:
  WindowAxis place(double size, double position, int64_t room) const;
  const char* advice() const;

  Numbers size_;
  Numbers depth_;
  Numbers height_;
  Numbers width_;
  Numbers z_;
  Numbers y_;
  Numbers x_;
  bool truncates_;
  std::string policy_;  // Empty if the operator has none.
  bool is_volume_;      // False without an input.
  bool pads_;
  bool trims_;
};

}  // namespace feedline
