// Showing a batch to a person.
#pragma once

#include <string>
#include <string_view>

#include "data/batch.h"
#include "op/args.h"

namespace feedline {

// The formats and options are those of fdl_batch_render.
std::string render(const Batch& batch, std::string_view format, const Args& options);

}  // namespace feedline
