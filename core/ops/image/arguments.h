// Arguments that several of the operators which size or place an image have.
#pragma once

#include "base/error.h"
#include "ops/image/image.h"

namespace feedline {

// A place along one axis, from 0 at its start to 1 at its end.
inline ArgSpec position_arg(const char* name, const char* doc) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = 0.5,
          .per_sample = true,
          .min = 0,
          .max = 1};
}

inline ArgSpec required_size_arg(
    const char* doc = "The output's height and width, or one number for both.") {
  return {.name = "size",
          .type = ArgType::kInt,
          .doc = doc,
          .required = true,
          .per_sample = true,
          .max_count = 2,
          .min = 1,
          .max = kMaxImageExtent};
}

// What YOLO pads with.
inline ArgSpec gray_fill_arg(const char* what) {
  return {.name = "fill_value",
          .type = ArgType::kFloat,
          .doc = cat("What ", what, " holds: a value for each channel, or one for all."),
          .default_value = 114.0,
          .per_sample = true,
          .max_count = kAnyCount,
          .non_finite = true};
}

}  // namespace feedline
