#include "ops/random/draws.h"

#include <algorithm>

#include "base/avx2.h"
#include "data/element.h"

namespace feedline::draws {

void draw_on_host(const Draws& draws, DType dtype, const double* table) {
  constexpr int64_t kPiece = 512;
  double values[kPiece];
  for (int64_t begin = 0; begin < draws.count; begin += kPiece) {
    const int64_t count = std::min(kPiece, draws.count - begin);
    if (draws.kind == Draws::kNormal) {
      with_avx2([&values, draws, begin, count] {
        for (int64_t k = 0; k < count; ++k) values[k] = draws.normal_at(begin + k);
      });
    } else {
      for (int64_t k = 0; k < count; ++k) values[k] = draws.at(begin + k, table);
    }
    visit_dtype(dtype, [&]<class To>(To) {
      To* out = static_cast<To*>(draws.out) + begin;
      for (int64_t k = 0; k < count; ++k) out[k] = convert<To>(values[k]);
    });
  }
}

}  // namespace feedline::draws
