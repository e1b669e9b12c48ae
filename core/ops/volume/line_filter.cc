#include "ops/volume/line_filter.h"

#include <algorithm>

namespace feedline {

int64_t LineFilter::inside(int64_t position) const {
  // Only a region goes so far, and then the edge repeats.
  const auto near = static_cast<int32_t>(std::clamp<int64_t>(position, INT32_MIN, INT32_MAX));
  return filters::index_within(near, static_cast<int32_t>(extent_), border_);
}

void LineFilter::add(int64_t first, std::span<const double> weights) {
  // Weights of 0 at either end are left out, as a NaN or an infinity would spread through them.
  for (; weights.size() > 1 && weights.front() == 0; ++first) weights = weights.subspan(1);
  while (weights.size() > 1 && weights.back() == 0) weights = weights.first(weights.size() - 1);
  int64_t low = extent_;
  int64_t high = 0;
  for (int64_t k = 0; k < std::ssize(weights); ++k) {
    low = std::min(low, inside(first + k));
    high = std::max(high, inside(first + k));
  }
  folded_.assign(high - low + 1, 0);
  for (int64_t k = 0; k < std::ssize(weights); ++k) folded_[inside(first + k) - low] += weights[k];

  // Away from the ends, all the positions of a blur share one row.
  const bool repeats = weights_.size() >= folded_.size() &&
                       std::ranges::equal(folded_, std::span(weights_).last(folded_.size()));
  if (!repeats) weights_.insert(weights_.end(), folded_.begin(), folded_.end());
  taps_.push_back({static_cast<int32_t>(low), static_cast<int32_t>(folded_.size()),
                   std::ssize(weights_) - std::ssize(folded_)});
}

bool LineFilter::changes_nothing() const {
  int32_t position = 0;
  return out_extent() == extent_ && std::ranges::all_of(taps_, [&](const LineTaps& taps) {
           return taps.first == position++ && taps.count == 1 && weights_[taps.first_weight] == 1;
         });
}

}  // namespace feedline
