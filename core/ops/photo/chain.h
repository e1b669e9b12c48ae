// Putting each image of a batch through its own chain of edits.
#pragma once

#include <vector>

#include "op/run_context.h"
#include "ops/photo/edit.h"

namespace feedline::photo {

using Chain = std::vector<Edit>;

// Images of uint8 with one channel or three.
InputSpec photo_input();
OutputSpec photo_output();

enum class Channels : uint8_t {
  kGrayOrRgb,
  kAny,  // With another number than three, each channel is edited as a gray image.
};

// Checks the first input, and adds an output like it.
const Batch& add_photo_output(RunContext& ctx, Channels channels = Channels::kGrayOrRgb);

// Edits the first input into `output`, which is like it. Frames of a sample share its chain.
void run_chains(RunContext& ctx, const std::vector<Chain>& chains, const Batch& output);

}  // namespace feedline::photo
