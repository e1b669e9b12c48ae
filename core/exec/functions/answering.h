// The program's side of a host function: checking and taking in what it gives.
#pragma once

#include "device/caller_stream.h"
#include "exec/resources.h"

namespace feedline {

// Ends the call. The outputs are read as feeds are, in the order of `stream`. `report` has the
// members of fdl_pipeline_end_call's. Whatever this throws fails the call's step too.
void answer_call(int64_t number, std::span<const Batch> outputs, CallerStream stream,
                 const Args& report, Resources& resources);

}  // namespace feedline
