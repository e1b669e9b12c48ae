// Graph JSON: an accepted graph survives a round trip, and can be drawn.
#include "graph/dot.h"
#include "graph/json.h"
#include "target.h"

namespace feedline {
namespace {

// The real operators need their CUDA code. These two have every feature of a schema between them.
const Registration kSource(
    Schema("source", "")
        .output({.name = "outputs"})
        .output_for_each("paths")
        .arg({.name = "paths", .type = ArgType::kString, .required = true, .max_count = kAnyCount})
        .reader(nullptr));

const Registration kFilter(
    Schema("filter", "")
        .input({.name = "first"})
        .input({.name = "more", .optional = true, .repeats = true})
        .output({.name = "output"})
        .arg({.name = "size", .type = ArgType::kInt, .per_sample = true, .max_count = 2, .min = 1})
        .arg({.name = "mean", .type = ArgType::kFloat, .min_count = 0, .max_count = kAnyCount})
        .arg({.name = "dtype", .type = ArgType::kDType})
        .arg({.name = "mode", .type = ArgType::kString, .choices = {"a"}, .choice_prefix = "MODE_"})
        .random());

}  // namespace

void check(std::string_view input) {
  std::optional<Graph> graph;
  const auto parse = [&] { graph = graph_from_json(input); };
  if (!accepts({Status::kInvalidArgument, Status::kWrongType}, parse)) return;
  const std::string text = graph_to_json(*graph);
  expect(graph_to_json(graph_from_json(text)) == text, "the text is stable");
  graph_to_dot(graph->with({}));
}

}  // namespace feedline
