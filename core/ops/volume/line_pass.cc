#include "ops/volume/line_pass.h"

#include <algorithm>
#include <array>
#include <memory>

#include "base/avx2.h"
#include "data/element.h"

namespace feedline {
namespace {

// So many lines are filtered side by side, whichever axis they run along. That vectorizes, and the
// sums of floats fit in eight registers.
constexpr int64_t kLanes = 64;

// Where some lines lie in a sample, in elements.
struct Lines {
  Lines(int64_t first, int64_t count, int64_t extent, const Divisor& inner)
      : count(count), step(inner.value()) {
    for (int64_t k = 0; k < count; ++k) {
      starts[k] = inner.quotient(first + k) * extent * step + inner.remainder(first + k);
    }
  }

  // Calls `move(index in the sample, index in the panel)` for the positions from `from` up to `to`.
  // A panel holds the lines interleaved. The inner loop follows the sample's memory.
  template <class Move>
  void walk(int64_t from, int64_t to, const Move& move) const {
    const int64_t lanes = count;
    if (starts[lanes - 1] - starts[0] == lanes - 1) {
      for (int64_t at = from; at < to; ++at) {
        const int64_t start = starts[0] + at * step;
        for (int64_t k = 0; k < lanes; ++k) move(start + k, (at - from) * lanes + k);
      }
      return;
    }
    const int64_t stride = step;
    for (int64_t k = 0; k < lanes; ++k) {
      const int64_t start = starts[k];
      for (int64_t at = from; at < to; ++at) move(start + at * stride, (at - from) * lanes + k);
    }
  }

  std::array<int64_t, kLanes> starts = {};
  int64_t count;
  int64_t step;
};

// `Lanes` is a number, or a constant that lets the compiler keep the sums in registers.
template <class Sum, class Lanes>
void weigh_panel(const Sum* __restrict in, int64_t in_first, std::span<const LineTaps> rows,
                 const Sum* weights, Lanes lanes, Sum* __restrict out) {
  for (const LineTaps& taps : rows) {
    const Sum* values = in + (taps.first - in_first) * lanes;
    const Sum* weight = weights + taps.first_weight;
    Sum sums[kLanes];
    for (int64_t k = 0; k < lanes; ++k) sums[k] = values[k] * weight[0];
    for (int32_t tap = 1; tap < taps.count; ++tap) {
      values += lanes;
      for (int64_t k = 0; k < lanes; ++k) sums[k] += values[k] * weight[tap];
    }
    for (int64_t k = 0; k < lanes; ++k) *out++ = sums[k];
  }
}

}  // namespace

template <class Sum>
void filter_lines_on_host(const LinePass& pass, const LineTaps* taps, const Sum* weights) {
  const std::span rows(taps + pass.first_taps, pass.out_extent.value());
  int64_t from = pass.in_extent;
  int64_t to = 0;
  for (const LineTaps& row : rows) {
    from = std::min<int64_t>(from, row.first);
    to = std::max<int64_t>(to, row.first + row.count);
  }
  const int64_t total = pass.outer * pass.inner.value();
  const auto loaded = std::make_unique_for_overwrite<Sum[]>((to - from) * std::min(total, kLanes));
  const auto sums = std::make_unique_for_overwrite<Sum[]>(rows.size() * std::min(total, kLanes));
  for (int64_t first = 0; first < total; first += kLanes) {
    const int64_t count = std::min(total - first, kLanes);
    const Lines sources(first, count, pass.in_extent, pass.inner);
    visit_dtype(pass.from, [&]<class T>(T) {
      sources.walk(from, to,
                   [in = reinterpret_cast<const T*>(pass.in), panel = loaded.get()](
                       int64_t at, int64_t slot) { panel[slot] = convert<Sum>(in[at]); });
    });
    with_avx2([&] {
      const std::integral_constant<int64_t, kLanes> all;
      if (count == all) return weigh_panel(loaded.get(), from, rows, weights, all, sums.get());
      weigh_panel(loaded.get(), from, rows, weights, count, sums.get());
    });
    const Lines targets(first, count, std::ssize(rows), pass.inner);
    visit_dtype(pass.to, [&]<class T>(T) {
      targets.walk(0, std::ssize(rows),
                   [out = reinterpret_cast<T*>(pass.out), panel = sums.get()](
                       int64_t at, int64_t slot) { out[at] = convert<T>(panel[slot]); });
    });
  }
}

template void filter_lines_on_host(const LinePass&, const LineTaps*, const float*);
template void filter_lines_on_host(const LinePass&, const LineTaps*, const double*);

}  // namespace feedline
