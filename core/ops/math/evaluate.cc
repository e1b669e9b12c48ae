// A piece at a time through buffers in the first-level cache, so that each step is a plain loop
// which the compiler vectorizes.
#include "ops/math/evaluate.h"

#include <algorithm>

namespace feedline::math {
namespace {

// A multiple of the usual numbers of channels, whose values then need widening only once.
constexpr int64_t kPiece = 960;

template <class To, class From>
void convert_all(const From* __restrict from, int64_t count, To* __restrict to) {
  for (int64_t k = 0; k < count; ++k) to[k] = as<To>(from[k]);
}

template <class T, class Element>
const T* widen(const Term& term, int64_t begin, int64_t count, T* buffer) {
  const auto* data = static_cast<const Element*>(term.data != nullptr ? term.data : &term.bits);
  if (term.dense) {
    if constexpr (std::is_same_v<T, Element>) return data + begin;
    convert_all(data + begin, count, buffer);
  } else if (begin == 0 || kPiece % term.broadcast.period() != 0) {
    const bool advances = term.broadcast.has_last_axis();
    term.broadcast.for_each_run(begin, count, [&](int64_t done, int64_t length, int64_t source) {
      if (advances) return convert_all(data + source, length, buffer + done);
      Element element;
      std::memcpy(static_cast<void*>(&element), data + source, sizeof element);
      std::fill_n(buffer + done, length, as<T>(element));
    });
  }
  return buffer;
}

template <class T>
void apply(Function function, const T* const* operands, int64_t count, T* __restrict out) {
  const auto loop = [a = operands[0], b = operands[1], c = operands[2], count, out](auto f) {
    for (int64_t k = 0; k < count; ++k) out[k] = f(a[k], b[k], c[k]);
  };
  is_cheap(function) ? visit_cheap<T>(function, loop) : visit_costly<T>(function, loop);
}

template <class T>
void evaluate(const Formula& formula, const Stretch& stretch) {
  T buffers[kMostOperands + 1][kPiece];
  for (int64_t begin = 0; begin < stretch.count; begin += kPiece) {
    const int64_t count = std::min(kPiece, stretch.count - begin);
    const T* operands[kMostOperands] = {};
    for (int k = 0; k < formula.num_operands; ++k) {
      visit_dtype(formula.dtypes[k], [&]<class Element>(Element) {
        if constexpr (kReads<T, Element>) {
          operands[k] = widen<T, Element>(stretch.terms[k], begin, count, buffers[k]);
        }
      });
    }
    std::fill(operands + formula.num_operands, operands + kMostOperands, operands[0]);
    visit_dtype(formula.result, [&]<class Element>(Element) {
      Element* out = static_cast<Element*>(stretch.out) + begin;
      if constexpr (std::is_same_v<T, Element>) {
        apply(formula.function, operands, count, out);
      } else if constexpr (kWrites<T, Element>) {
        apply(formula.function, operands, count, buffers[kMostOperands]);
        convert_all(buffers[kMostOperands], count, out);
      }
    });
  }
}

}  // namespace

void evaluate_on_host(const Formula& formula, const Stretch& stretch) {
  visit_working(formula.working, [&]<class T>(T) { evaluate<T>(formula, stretch); });
}

}  // namespace feedline::math
