// get_property.
#include "ops/bytes/samples.h"

namespace feedline {
namespace {

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  const bool wants_layout = ctx.args().string("key") == "layout";
  add_text_output(ctx, [&](int64_t i) -> std::string_view {
    if (wants_layout) return input.layout();
    return input.origins ? std::string_view((*input.origins)[i].name) : "";
  });
}

const Registration kGetProperty(
    Schema("get_property",
           "A fact about each sample, as text. It is on the CPU by default wherever the data is, "
           "and does not wait for the data.")
        .input({.name = "data", .doc = "Any batch.", .shape_only = true})
        .output({.name = "text",
                 .doc = "uint8 of rank 1, which is empty if there is no such fact."})
        .arg({.name = "key",
              .type = ArgType::kString,
              .doc = "`source_info` is the file that the sample came from.",
              .required = true,
              .choices = {"source_info", "layout"}})
        .cpu(run));

}  // namespace
}  // namespace feedline
