#include "show/render.h"

#include "base/error.h"
#include "base/printable.h"
#include "base/text.h"
#include "op/arg_spec.h"
#include "show/contact_sheet.h"

namespace feedline {
namespace {

constexpr int64_t kSamplesInText = 8;
constexpr int64_t kSamplesOnSheet = 64;

Args checked_options(const Args& given) {
  const std::vector<ArgSpec> specs = {
      {.name = "max_samples", .type = ArgType::kInt, .min = 0},
      {.name = "columns", .type = ArgType::kInt, .default_value = 8, .min = 1},
      {.name = "tile_size", .type = ArgType::kInt, .default_value = 256, .min = 1},
      {.name = "mean", .type = ArgType::kFloat, .max_count = 4},
      {.name = "std", .type = ArgType::kFloat, .max_count = 4},
  };
  return with_defaults(specs, checked(specs, given));
}

std::string describe(const Batch& batch, int64_t count) {
  std::string text = cat("Batch of ", batch.size(),
                         batch.size() == 1 ? " sample: " : " samples: ", batch.dtype(), ", ");
  if (!batch.layout().empty()) text += printable(batch.layout()) + ", ";
  const bool one_shape = batch.size() > 0 && batch.uniform();
  text += one_shape ? cat("shape ", batch.shape(0)) : cat("rank ", batch.rank());
  text += batch.device() == Device::kGpu ? cat(", on GPU ", batch.buffer()->gpu()->id())
                                         : ", on the CPU";
  if (one_shape && !batch.origins) return text;
  for (int64_t i = 0; i < count; ++i) {
    text += cat("\n  ", i, ":");
    if (!one_shape) text += cat(" ", batch.shape(i));
    if (batch.origins) text += " " + printable((*batch.origins)[i].name);
  }
  if (count < batch.size()) text += cat("\n  and ", batch.size() - count, " more");
  return text;
}

}  // namespace

std::string render(const Batch& batch, std::string_view format, const Args& options) {
  const Args args = checked_options(options);
  const auto count = [&](int64_t by_default) {
    return std::min(batch.size(),
                    args.has("max_samples") ? args.integer("max_samples") : by_default);
  };
  if (to_lower(format) == "text") return describe(batch, count(kSamplesInText));
  require(to_lower(format) == "png", "'format' is '", format, "', expected 'text' or 'png'");
  SheetStyle style = {args.integer("columns"), args.integer("tile_size")};
  if (args.has("mean")) style.mean = args.floats("mean");
  if (args.has("std")) style.std = args.floats("std");
  return detecting_out_of_memory(
      [&] { return contact_sheet(batch, count(kSamplesOnSheet), style); });
}

}  // namespace feedline
