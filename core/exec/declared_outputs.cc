#include "exec/declared_outputs.h"

#include "base/error.h"

namespace feedline {
namespace {

template <class Item>
Item for_output(const std::vector<Item>& items, size_t output, const Item& any) {
  return items.empty() ? any : items[items.size() == 1 ? 0 : output];
}

}  // namespace

DeclaredOutputs::DeclaredOutputs(const Args& options) {
  if (options.has("output_ndim")) ranks_ = options.integers("output_ndim");
  if (options.has("output_layout")) layouts_ = options.strings("output_layout");
  if (!options.has("output_dtype")) return;
  for (const std::string& name : options.strings("output_dtype")) {
    require(dtypes_.emplace_back(dtype_from_name(name)) || name.empty(),
            "pipeline options: argument 'output_dtype' is '", name,
            "', expected a dtype such as 'uint8' or 'float32'");
  }
}

void DeclaredOutputs::check_count(size_t num_outputs) const {
  const auto check_one = [&](const char* option, size_t count) {
    require(count <= 1 || count == num_outputs, "pipeline options: argument '", option, "' has ",
            count, " values, expected 1, or one for each of the ", num_outputs, " outputs");
  };
  check_one("output_dtype", dtypes_.size());
  check_one("output_ndim", ranks_.size());
  check_one("output_layout", layouts_.size());
}

void DeclaredOutputs::check(std::span<const Batch> batches,
                            std::span<const std::string> names) const {
  check_count(batches.size());
  for (size_t i = 0; i < batches.size(); ++i) {
    const Batch& batch = batches[i];
    if (batch.size() == 0) continue;  // Its type may be only a guess.
    if (const auto dtype = for_output(dtypes_, i, {}); dtype && batch.dtype() != *dtype) {
      fail(Status::kWrongType, "output '", names[i], "' is ", batch.dtype(),
           ", but the pipeline's output_dtype is ", *dtype);
    }
    const auto rank = for_output<int64_t>(ranks_, i, -1);
    require(rank < 0 || batch.rank() == rank, "the samples of output '", names[i], "' have rank ",
            batch.rank(), ", but the pipeline's output_ndim is ", rank);
    const std::string layout = for_output(layouts_, i, {});
    require(layout.empty() || batch.layout() == layout, "output '", names[i], "' has the layout '",
            batch.layout(), "', but the pipeline's output_layout is '", layout, "'");
  }
}

}  // namespace feedline
