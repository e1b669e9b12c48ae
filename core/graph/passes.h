// Passes over a plan. They save time and memory, and change no result.
#pragma once

#include "graph/plan.h"

namespace feedline {

// Runs `decoders.audio` on the GPU where only GPU code reads its audio. The samples are the same,
// and those of a WAV file then go there from the reader's memory, in half the bytes.
void move_audio_decoding(Plan& plan);

// Pairs up the nodes whose schemas allow it: sets `defers` and `window_consumer`.
void link_nodes(Plan& plan);

// Sets the plan's order, in which the arguments that decide a window come before the node that
// makes it, and each node's `last_reads`.
void order_nodes(Plan& plan);

}  // namespace feedline
