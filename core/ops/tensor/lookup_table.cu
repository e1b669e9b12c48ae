// `lookup_table`: replaces each integer with a table's value for it.
#include "op/common_args.h"
#include "ops/common/elements.cuh"
#include "ops/common/mistakes.h"

namespace feedline::tensor {
namespace {

void check_args(const GivenArgs& given);
void run(RunContext& ctx);

const Registration kLookupTable(
    Schema("lookup_table", "Replaces each integer with the value that a table has for it.")
        .input({.name = "data", .doc = "Integers, in any shape."})
        .output({.name = "data", .doc = "The same shapes and layout."})
        .arg({.name = "keys",
              .type = ArgType::kInt,
              .doc = "The integers that have a value. Of equal ones, the last counts.",
              .default_value = Value::Ints{},
              .min_count = 0,
              .max_count = kAnyCount,
              .min = 0,
              .max = 65535})
        .arg({.name = "values",
              .type = ArgType::kFloat,
              .doc = "A value for each key.",
              .default_value = Value::Floats{},
              .min_count = 0,
              .max_count = kAnyCount,
              .non_finite = true})
        .arg({.name = "default_value",
              .type = ArgType::kFloat,
              .doc = "The value of all other integers.",
              .default_value = 0.0,
              .non_finite = true})
        .arg(dtype_arg("The output's element type. Values are converted as by `cast`.", "float32"))
        .check(check_args)
        .cpu_and_gpu(run));

void check_args(const GivenArgs& given) {
  const size_t keys = given.values.integers("keys").size();
  const size_t values = given.values.floats("values").size();
  require(keys == values, "argument 'values' has ", values,
          " values, expected one for each of the ", keys, " 'keys'");
}

struct LookUp {
  const double* table;
  uint64_t default_entry;  // The last.

  FDL_HOST_DEVICE double operator()(int64_t key) const {
    return table[static_cast<uint64_t>(key) < default_entry ? key : default_entry];
  }
};

void run(RunContext& ctx) {
  const Args& args = ctx.args();
  if (is_floating(ctx.input().dtype())) {
    fail(Status::kWrongType, "the input is ", ctx.input().dtype(), ", expected integers");
  }
  const DType dtype = args.dtype("dtype");
  for (const char* name : {"values", "default_value"}) warn_if_lost_in(ctx, name, dtype);
  const Value::Ints& keys = args.integers("keys");
  const int64_t default_entry = keys.empty() ? 0 : std::ranges::max(keys) + 1;
  const Batch table = ctx.kept_table({DType::kFloat64, 1}, {default_entry + 1}, [&](std::byte* to) {
    auto* entries = reinterpret_cast<double*>(to);
    std::fill_n(entries, default_entry + 1, args.floats("default_value")[0]);
    for (size_t k = 0; k < keys.size(); ++k) entries[keys[k]] = args.floats("values")[k];
  });
  map_elements(ctx, dtype, [&](int64_t) {
    return LookUp{table.data<double>(0), static_cast<uint64_t>(default_entry)};
  });
}

}  // namespace
}  // namespace feedline::tensor
