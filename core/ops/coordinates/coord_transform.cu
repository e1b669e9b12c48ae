// `coord_transform`: an affine map of the vectors along the last axis.
#include "op/common_args.h"
#include "ops/common/divisor.h"
#include "ops/common/elements.cuh"

namespace feedline {
namespace {

void run(RunContext& ctx);

ArgSpec entries_arg(const char* name, const char* doc) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .per_sample = true,
          .max_count = kAnyCount};
}

const Registration kCoordTransform(
    Schema("coord_transform",
           "Multiplies each vector by a matrix and adds another, in double precision. The vectors "
           "may be points, or the colours of an image.")
        .input({.name = "vectors", .doc = "Of any type. The last axis has a vector's components."})
        .output({.name = "vectors",
                 .doc = "The last axis has a component for each row of the matrix."})
        .arg(entries_arg("M",
                         "The matrix by rows, with a column for each component. One number "
                         "multiplies each component. By default the identity."))
        .arg(entries_arg("T", "What is added: one number, or one for each row."))
        .arg(entries_arg("MT",
                         "Both as one matrix whose last column is `T`, as `transforms` gives. One "
                         "number is taken for `M`."))
        .arg(dtype_arg("The output's element type. Values are converted as by `cast`.", "float32"))
        .check([](const GivenArgs& given) {
          given.at_most_one_of({"M", "MT"});
          given.at_most_one_of({"T", "MT"});
        })
        .cpu_and_gpu(run));

struct Transform {
  static constexpr int kCost = 32;
  const std::byte* vectors;
  DType dtype;
  const double* matrix;  // With the offsets as one more column.
  int64_t columns;
  Divisor rows;

  FDL_HOST_DEVICE double operator()(int64_t index) const {
    const int64_t vector = rows.quotient(index);
    const double* row = matrix + (index - vector * rows.value()) * (columns + 1);
    double sum = row[columns];
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int64_t k = 0; k < columns; ++k) {
      // NaN and infinity reach only the components in which they have a weight.
      if (row[k] != 0) sum += row[k] * load_as<double>(dtype, vectors, vector * columns + k);
    }
    return sum;
  }
};

// The arguments, as a matrix with a column of offsets for each sample.
class Matrices {
 public:
  explicit Matrices(const RunContext& ctx)
      : name_(ctx.numbers("MT") ? "MT" : "M"),
        given_(ctx.numbers(name_)),
        per_sample_(ctx.per_sample(name_)),
        offsets_(ctx.numbers("T")) {}

  // Appends the sample's matrix, and returns its number of rows.
  int64_t append(int64_t sample, int64_t columns, std::vector<double>& table) const {
    static constexpr double kOne = 1;
    static constexpr double kZero = 0;
    const auto entries = given_ ? given_.list(sample) : std::span(&kOne, 1);
    const auto offsets = offsets_ ? offsets_.list(sample) : std::span(&kZero, 1);
    const bool diagonal = entries.size() == 1;
    const bool has_offsets = name_ == "MT" && !diagonal;
    const int64_t width = columns + (has_offsets ? 1 : 0);
    if (!diagonal) check_width(sample, width, columns);
    const int64_t rows = diagonal ? columns : std::ssize(entries) / width;
    require_fit(offsets.size() == 1 || std::ssize(offsets) == rows, "argument 'T' has ",
                offsets.size(), " values, expected 1 or one for each of the ", rows, " rows");
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t k = 0; k < width; ++k) {
        table.push_back(diagonal ? (k == row ? entries[0] : 0) : entries[row * width + k]);
      }
      if (!has_offsets) table.push_back(offsets[row % offsets.size()]);
    }
    return rows;
  }

 private:
  void check_width(int64_t sample, int64_t width, int64_t columns) const {
    const Shape shape = per_sample_ != nullptr && per_sample_->rank() == 2
                            ? per_sample_->shape(sample)
                            : Shape{std::ssize(given_.list(sample))};
    require_fit(shape.rank() == 2 ? shape[1] == width : shape[0] % width == 0, "argument '", name_,
                "' has shape ", shape, ", expected rows of ", width, " values for vectors of ",
                columns, " components");
  }

  std::string_view name_;
  Numbers given_;
  const Batch* per_sample_;
  Numbers offsets_;
};

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  require(input.rank() > 0, "the input has scalars, expected vectors along a last axis");
  const int last = input.rank() - 1;
  const Matrices matrices(ctx);
  std::vector<double> table;
  std::vector<size_t> starts(ctx.size());
  const SampleType type = {ctx.args().dtype("dtype"), input.rank(), input.layout()};
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    Shape shape = input.shape(i);
    require_fit(shape[last] > 0, "the input has shape ", shape, ", whose vectors are empty");
    starts[i] = table.size();
    shape[last] = matrices.append(i, shape[last], table);
    return shape;
  });
  if (table.empty()) return;  // No sample is left.
  const double* entries = ctx.readable(table);
  generate_elements(ctx, output, [&](int64_t i) {
    return Transform{input.data(i), input.dtype(), entries + starts[i], input.shape(i)[last],
                     Divisor(output.shape(i)[last])};
  });
}

}  // namespace
}  // namespace feedline
