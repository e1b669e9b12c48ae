// The data set of the video readers: every sequence of its videos, or one drawn clip of each.
#pragma once

#include "dataset/source.h"
#include "op/run_context.h"

namespace feedline {

// Replaces the context's only output, the frames. It may be null.
using FinishFrames = void (*)(RunContext& context);

std::unique_ptr<Source> open_video_source(const Args& args, FinishFrames finish);

}  // namespace feedline
