#include "data/words.h"
#include "ops/common/axes.h"
#include "ops/common/divisor.h"
#include "ops/common/elements.cuh"
#include "ops/filters/border.h"
#include "ops/tensor/continued.h"

namespace feedline::tensor {
namespace {

using filters::Border;

// Any index in a box then fits in 32 bits.
constexpr int64_t kFurthestIndex = int64_t{1} << 30;

Border border_of(std::string_view policy) {
  if (policy == "edge" || policy == "clamp") return Border::kReplicate;
  if (policy == "wrap") return Border::kWrap;
  return policy == "reflect_101" ? Border::kReflect101 : Border::kReflect;
}

struct ContinuedAxis {
  Divisor size;  // Of the box.
  int32_t start;
  int32_t extent;  // Of the input, as is the stride.
  int64_t stride;
};

template <class Word>
struct Continue {
  static constexpr int kCost = 32;

  const Word* in;
  int rank;
  Border border;
  ContinuedAxis axes[kMaxRank];

  FDL_HOST_DEVICE Word operator()(int64_t index) const {
    int64_t offset = 0;
    for (int k = rank - 1; k >= 0; --k) {
      const ContinuedAxis& axis = axes[k];
      const int64_t rest = axis.size.quotient(index);
      const auto place = static_cast<int32_t>(axis.start + index - rest * axis.size.value());
      offset += filters::index_within(place, axis.extent, border) * axis.stride;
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
      require(start >= -kFurthestIndex && end <= kFurthestIndex, "the box spans ", start, " to ",
              end, " on axis ", axis, ", expected ends of at most ", kFurthestIndex, " from 0");
      starts[i][axis] = start;
      shape[axis] = end - start;
    }
    const auto is_short = [](int64_t extent) { return extent <= kFurthestIndex; };
    require_fit(std::ranges::all_of(input.shape(i), is_short), "the sample has shape ",
                input.shape(i), ", expected extents of at most ", kFurthestIndex);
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
      Continue<Word> function = {
          .in = input.data<Word>(i), .rank = input.rank(), .border = border_of(policy)};
      if (output.elements(i) == 0) return function;
      const Shape strides = dense_strides(input.shape(i), 1);
      for (int axis = 0; axis < input.rank(); ++axis) {
        function.axes[axis] = {Divisor(output.shape(i)[axis]),
                               static_cast<int32_t>(starts[i][axis]),
                               static_cast<int32_t>(input.shape(i)[axis]), strides[axis]};
      }
      return function;
    });
  });
}

}  // namespace feedline::tensor
