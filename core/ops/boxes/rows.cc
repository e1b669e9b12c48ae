#include "ops/boxes/rows.h"

#include <cstring>

#include "ops/tensor/block.h"

namespace feedline::boxes {

void require_row_for_each_box(const Batch& input, int64_t sample, size_t boxes, const char* name) {
  const Shape& shape = input.shape(sample);
  require_fit(shape.rank() > 0 && shape[0] == static_cast<int64_t>(boxes), "the ", name,
              " have the shape ", shape, ", expected one for each of the ", boxes, " boxes");
}

void add_rows(RunContext& ctx, const Batch& input, const Rows& rows) {
  const auto shape_of = [&](int64_t i) {
    Shape shape = input.shape(i);
    shape[0] = std::ssize(rows[i]);
    return shape;
  };
  const bool on_gpu = input.device() == Device::kGpu;
  const Batch& output =
      on_gpu ? ctx.add_output(input.type(), shape_of) : ctx.add_host_output(input.type(), shape_of);
  const int element_size = size_of(input.dtype());
  const auto for_each_row = [&](int64_t i, const auto& copy) {
    const int64_t bytes = input.shape(i).volume(1, input.rank()) * element_size;
    for (int64_t k = 0; bytes > 0 && k < std::ssize(rows[i]); ++k) {
      copy(output.data(i) + k * bytes, input.data(i) + rows[i][k] * bytes, bytes);
    }
  };
  if (!on_gpu) {
    const auto copy = [](void* to, const void* from, int64_t n) { std::memcpy(to, from, n); };
    return ctx.for_each_sample_in_parallel([&](int64_t i) { for_each_row(i, copy); },
                                           [&](int64_t i) { return 2 * output.bytes(i); });
  }
  std::vector<tensor::Block> blocks;
  ctx.for_each_sample([&](int64_t i) {
    for_each_row(i, [&](std::byte* to, const std::byte* from, int64_t bytes) {
      blocks.emplace_back(from, Shape{bytes / element_size}).out = to;
    });
  });
  tensor::copy_on_stream(blocks, element_size, {}, ctx.work());
}

void add_indices(RunContext& ctx, const Rows& rows) {
  const Batch& output = ctx.add_host_output({DType::kInt32, 1},
                                            [&](int64_t i) { return Shape{std::ssize(rows[i])}; });
  ctx.for_each_sample([&](int64_t i) { std::ranges::copy(rows[i], output.data<int32_t>(i)); });
}

}  // namespace feedline::boxes
