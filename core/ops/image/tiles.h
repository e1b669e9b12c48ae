// Resizing RGB bytes on the GPU in one kernel, which can also normalize them and change the layout.
#pragma once

#include <vector>

#include "ops/image/gather.h"
#include "ops/image/resample.h"

namespace feedline {

// Whether the kernel can take all these samples.
bool suit_tiles(const std::vector<Passes>& samples, DType from, DType to);

// As resample_on_stream.
void resize_in_tiles(const std::vector<Passes>& samples, Work& work);

// The same, but written as `gathers` say, which pad nothing, in elements of at most 4 bytes.
void resize_in_tiles(const std::vector<Passes>& samples, const std::vector<Gather>& gathers,
                     const std::vector<Channel>& channels, const ValueMap& conversion, Work& work);

}  // namespace feedline
