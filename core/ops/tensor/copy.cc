#include "op/run_context.h"

namespace feedline {
namespace {

// The runtime brings each input to its node's device, which is all there is to do.
void pass_on(RunContext& context) { context.add_output(context.input()); }

const Registration kCopy(
    Schema("copy", "The input on this node's `device`: the way to move data to or from the GPU.")
        .input({.name = "data", .doc = "Any batch."})
        .output({.name = "data", .doc = "The same samples."})
        .cpu_and_gpu(pass_on));

}  // namespace
}  // namespace feedline
