// Resizing any axes of a tensor, which serves volumes and `tensor_resize`.
#pragma once

#include <functional>
#include <vector>

#include "ops/volume/sizes.h"

namespace feedline {

// Called with a sample and the extents of the axes, none of which is 0.
using AxesGeometry = std::function<std::vector<ResizedAxis>(int64_t, const Shape&)>;

// Adds the output, as the arguments of `resizing_args` say. If one of the axes is empty, all of
// them come out so.
void resample_axes(RunContext& ctx, const Shape& axes, const AxesGeometry& geometry);

// The same for D, H and W.
void resize_volumes(RunContext& ctx, const AxesGeometry& geometry);

// See `add_volume_matrices`. An empty volume gets the identity.
void add_resized_volume_matrices(RunContext& ctx, const AxesGeometry& geometry);

// The arguments of `sizing_args`, with the depth in their lists, and `resize_z`.
std::vector<ArgSpec> volume_sizing_args();

// Refuses those of them that an input of images cannot follow, or warns of them.
void check_sizing_of_images(RunContext& ctx);

}  // namespace feedline
