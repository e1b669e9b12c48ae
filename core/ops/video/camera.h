// Cameras' frames, in the shapes that OpenCV gives them, for `color_space_conversion`.
#pragma once

#include "op/run_context.h"
#include "ops/augment/coloring.h"

namespace feedline {

inline constexpr const char* kCameraFormats[] = {"nv12", "i420", "yuyv", "bgra"};

bool is_camera_format(std::string_view name);

// The arguments `matrix` and `range`.
std::vector<ArgSpec> camera_args();
void check_camera_args(const GivenArgs& given);

// Adds the output: the input's RGB after `from_rgb`, of which so many channels are kept.
void convert_camera_frames(RunContext& ctx, const ColorMap& from_rgb, int channels);

}  // namespace feedline
