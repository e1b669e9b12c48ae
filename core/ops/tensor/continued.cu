#include "data/words.h"
#include "ops/common/axes.h"
#include "ops/common/divisor.h"
#include "ops/common/elements.cuh"
#include "ops/tensor/continued.h"

namespace feedline::tensor {
namespace {

// Gives the input's index for each of the output's, along one axis.
class ContinuedAxis {
 public:
  ContinuedAxis() = default;

  // `extent` is at least 1.
  ContinuedAxis(int64_t start, int64_t extent, std::string_view policy)
      : start_(start), last_(extent - 1), repeats_edge_(policy == "edge" || policy == "clamp") {
    if (repeats_edge_) return;
    turn_ = policy == "reflect_101" ? 2 * last_ : 2 * last_ + 1;
    const int64_t period = policy == "wrap"          ? extent
                           : policy == "reflect_101" ? std::max<int64_t>(turn_, 1)
                                                     : 2 * extent;
    period_ = Divisor(period);
    start_ = (start % period + period) % period;
  }

  FDL_HOST_DEVICE int64_t operator()(int64_t index) const {
    if (repeats_edge_) return std::clamp<int64_t>(start_ + index, 0, last_);
    const int64_t phase = period_.remainder(start_ + index);
    return phase <= last_ ? phase : turn_ - phase;
  }

 private:
  int64_t start_ = 0;
  int64_t last_ = 0;
  int64_t turn_ = 0;  // The sum of two indices that mirror each other.
  Divisor period_;
  bool repeats_edge_ = false;
};

template <class Word>
struct Continue {
  static constexpr int kCost = 32;

  const Word* in;
  int rank;
  Divisor extents[kMaxRank];  // Of the output.
  ContinuedAxis axes[kMaxRank];
  int64_t strides[kMaxRank];

  FDL_HOST_DEVICE Word operator()(int64_t index) const {
    int64_t offset = 0;
    for (int axis = rank - 1; axis >= 0; --axis) {
      const int64_t rest = extents[axis].quotient(index);
      offset += axes[axis](index - rest * extents[axis].value()) * strides[axis];
      index = rest;
    }
    return in[offset];
  }
};

}  // namespace

void add_continued(RunContext& ctx, const Batch& input, const SliceBox& box,
                   std::string_view policy) {
  std::vector<Shape> starts(ctx.size(), Shape::zeros(input.rank()));
  const Batch& output = ctx.add_output(input.type(), [&](int64_t i) {
    Shape shape = input.shape(i);
    for (const auto [axis, start, end] : box(i, input.shape(i))) {
      starts[i][axis] = start;
      shape[axis] = end - start;
    }
    check_pixels(ctx, shape, input.layout());
    require_fit(input.elements(i) != 0 || shape.volume() == 0, "the sample has shape ",
                input.shape(i), ", and so no elements to fill the box with");
    return shape;
  });
  visit_word(size_of(input.dtype()), [&](auto zero) {
    using Word = decltype(zero);
    const Batch words =
        Batch::packed_in(output.buffer(), {dtype_of<Word>(), output.rank()}, output.shapes());
    generate_elements(ctx, words, [&](int64_t i) {
      Continue<Word> function = {.in = input.data<Word>(i), .rank = input.rank()};
      if (output.elements(i) == 0) return function;
      const Shape strides = dense_strides(input.shape(i), 1);
      for (int axis = 0; axis < input.rank(); ++axis) {
        function.extents[axis] = Divisor(output.shape(i)[axis]);
        function.axes[axis] = ContinuedAxis(starts[i][axis], input.shape(i)[axis], policy);
        function.strides[axis] = strides[axis];
      }
      return function;
    });
  });
}

}  // namespace feedline::tensor
