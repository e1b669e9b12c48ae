// Warnings about arguments that are valid, but most likely not what was meant.
#pragma once

#include "op/run_context.h"

namespace feedline {

// For a float argument in the input's units, such as a mean: warns if it suits pixels from 0 to 1
// while the first input is uint8 or uint16.
void warn_if_meant_for_unit_range(const RunContext& ctx, const char* argument);

// For a float argument that is written to the output, such as a fill value: warns if an integer
// type turns it into quite another number.
void warn_if_lost_in(const RunContext& ctx, const char* argument, DType dtype);

// For a schema that accepts `axes` beside `axis_names`, which wins.
void warn_if_axes_are_overridden(const GivenArgs& given);

// For an argument that names new axes: warns if it is given but the output has no layout.
void warn_if_layout_is_dropped(const RunContext& ctx, const char* argument,
                               const SampleType& output);

}  // namespace feedline
