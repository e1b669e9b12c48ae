// `segmentation.select_masks`: the polygons of some of an image's objects.
#include <map>

#include "ops/boxes/box.h"
#include "ops/boxes/rows.h"

namespace feedline::segmentation {
namespace {

// Appends the chosen polygons' rows to `polygons`, and the places of their vertices to `vertices`.
void select(const RunContext& ctx, int64_t sample, std::vector<int32_t>& polygons,
            std::vector<int32_t>& vertices) {
  const Shape& shape = ctx.input(1).shape(sample);
  require_fit(shape[0] == 0 || shape[1] == 3, "the polygons have the shape ", shape,
              ", expected an object, a first vertex and an end for each");
  const std::vector<double> ids = boxes::values_of(ctx.input(0), sample);
  const std::vector<double> rows = boxes::values_of(ctx.input(1), sample);
  const double count = std::min<int64_t>(ctx.input(2).shape(sample)[0], INT32_MAX);
  std::map<double, std::vector<const double*>> rows_by_id;
  for (const double id : ids) {
    require_fit(std::abs(id) <= INT32_MAX, "the mask id ", id, " is no int32");
    require_fit(rows_by_id.try_emplace(id).second, "the mask id ", id, " is given twice");
  }
  for (size_t k = 0; k < rows.size(); k += 3) {
    const double* row = &rows[k];
    require_fit(row[1] >= 0 && row[1] <= row[2] && row[2] <= count, "polygon ", k / 3,
                " spans the vertices ", row[1], " to ", row[2], ", but there are ", count);
    if (rows_by_id.contains(row[0])) rows_by_id[row[0]].push_back(row);
  }
  const bool renumbers = ctx.args().flag("reindex_masks");
  for (size_t k = 0; k < ids.size(); ++k) {
    for (const double* row : rows_by_id[ids[k]]) {
      polygons.push_back(renumbers ? static_cast<int32_t>(k) : static_cast<int32_t>(ids[k]));
      polygons.push_back(static_cast<int32_t>(vertices.size()));
      for (auto vertex = static_cast<int32_t>(row[1]); vertex < row[2]; ++vertex) {
        vertices.push_back(vertex);
      }
      polygons.push_back(static_cast<int32_t>(vertices.size()));
    }
  }
}

void run(RunContext& ctx) {
  for (const int k : {0, 1}) {
    if (!is_floating(ctx.input(k).dtype())) continue;
    fail(Status::kWrongType, "input ", k, " is ", ctx.input(k).dtype(), ", expected integers");
  }
  require(ctx.input(0).rank() <= 1 && ctx.input(1).rank() == 2 && ctx.input(2).rank() == 2,
          "the inputs have the ranks ", ctx.input(0).rank(), ", ", ctx.input(1).rank(), " and ",
          ctx.input(2).rank(), ", expected 1, 2 and 2");
  std::vector<std::vector<int32_t>> polygons(ctx.size());
  boxes::Rows vertices(ctx.size());
  ctx.for_each_sample([&](int64_t i) { select(ctx, i, polygons[i], vertices[i]); });
  const Batch& output = ctx.add_output(
      {DType::kInt32, 2}, [&](int64_t i) { return Shape{std::ssize(polygons[i]) / 3, 3}; });
  ctx.for_each_sample([&](int64_t i) { std::ranges::copy(polygons[i], output.data<int32_t>(i)); });
  boxes::add_rows(ctx, ctx.input(2), vertices);
}

const Registration kSelectMasks(
    Schema("segmentation.select_masks",
           "Keeps the polygons of some objects, in the order of `mask_ids`. An object may have no "
           "polygons, as a crowd has none.")
        .input({.name = "mask_ids", .doc = "The objects to keep, each once."})
        .input({.name = "polygons", .doc = "As readers.coco gives them."})
        .input({.name = "vertices", .doc = "A row for each vertex, of any type."})
        .output({.name = "polygons", .doc = "Those of the objects, as int32."})
        .output({.name = "vertices", .doc = "Their vertices."})
        .arg({.name = "reindex_masks",
              .type = ArgType::kBool,
              .doc = "Numbers the objects by their places in `mask_ids`.",
              .default_value = false})
        .cpu(run));

}  // namespace
}  // namespace feedline::segmentation
