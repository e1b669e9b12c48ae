#include "data/words.h"
#include "ops/common/tasks.cuh"
#include "ops/tensor/one_hot.h"

namespace feedline::tensor {
namespace {

constexpr int kElementsPerBlock = 16 * kTaskThreads;

template <class Word>
__global__ void encode(const __grid_constant__ Tasks<Encoding> tasks, DType labels) {
  const Encoding sample = tasks.mine();
  const int64_t step = int64_t{gridDim.x} * kTaskThreads;
#pragma unroll 1
  for (int64_t i = int64_t{blockIdx.x} * kTaskThreads + threadIdx.x; i < sample.count; i += step) {
    const int64_t row = sample.inner.quotient(i);
    const int64_t outer = sample.classes.quotient(row);
    const int64_t label = sample.class_at(i + (outer - row) * sample.inner.value(), labels);
    const bool hot = label == row - outer * sample.classes.value();
    static_cast<Word*>(sample.out)[i] = hot ? sample.on : sample.off;
  }
}

}  // namespace

void encode_on_stream(const std::vector<Encoding>& samples, DType labels, int element_size,
                      Work& work) {
  const auto tiles_of = [](const Encoding& s) { return div_up(s.count, kElementsPerBlock); };
  visit_word(element_size, [&](auto word) {
    launch_tasks<encode<decltype(word)>>(samples, tiles_of, work, labels);
  });
}

}  // namespace feedline::tensor
