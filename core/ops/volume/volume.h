// The axes of a volume, and what lets one operator take both images and volumes.
#pragma once

#include <array>
#include <functional>
#include <string_view>
#include <vector>

#include "op/run_context.h"

namespace feedline {

// A number for each axis: extents, or strides in elements.
struct VolumeAxes {
  int64_t frames = 1;
  int64_t z = 1;
  int64_t y = 1;
  int64_t x = 1;
  int64_t channels = 1;
};

// The layouts of images come first, so three or four axes without a layout are still images.
InputSpec image_or_volume_input();

inline bool has_depth(const Batch& batch) { return batch.layout().find('D') != std::string::npos; }

// Throws unless the batch has one of the layouts of volumes.
void require_volumes(const Batch& batch);

// An axis that the layout lacks has extent 1 and stride 0, so these serve images too.
VolumeAxes volume_extents(const Shape& shape, std::string_view layout);
VolumeAxes volume_strides(const Batch& batch, int64_t sample, std::string_view layout);
VolumeAxes volume_strides(const VolumeAxes& extents, std::string_view layout);
Shape volume_shape(const VolumeAxes& extents, std::string_view layout);

// The specs, in which the one of this name now has up to three values.
std::vector<ArgSpec> with_depth(std::vector<ArgSpec> specs, std::string_view name, const char* doc);

// A sample's values of an argument that has one for each of `count` axes, or one for all.
std::vector<double> values_for_axes(const Numbers& numbers, const char* name, int64_t sample,
                                    int count);

// For an input of images: fails each sample that is given more than `most` values.
void refuse_values_for_depth(RunContext& ctx, const char* name, size_t most = 2);

// For an input of images: warns if some value of the argument is not `neutral`.
void warn_of_missing_depth(RunContext& ctx, const char* name, double neutral = 0);

// The rows that give x, y and z from (x, y, z, 1), where 0 is the corner of the first voxel.
using VolumeMap = std::array<double, 12>;

struct AxisMove;
VolumeMap map_along_axes(const AxisMove& z, const AxisMove& y, const AxisMove& x);

// These are `matrix_output` and `add_matrices` for an operator that also takes volumes.
OutputSpec volume_matrix_output();
void add_volume_matrices(RunContext& ctx, const std::function<VolumeMap(int64_t)>& map_of);

}  // namespace feedline
