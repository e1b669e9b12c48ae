// How the decoders warn of what they left out of their files.
#pragma once

#include <span>
#include <string>

#include "codec/omission.h"
#include "op/run_context.h"

namespace feedline {

// The name of the file in the operator's first input, or else the number of the sample.
std::string name_of_file(const RunContext& ctx, int64_t sample);

// Warns once of each kind, naming the first such file. `omissions` has an entry for each sample.
void warn_of_omissions(const RunContext& ctx, std::span<const Omission> omissions);

}  // namespace feedline
