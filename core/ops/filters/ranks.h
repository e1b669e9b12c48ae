// The steps that pick one of each element's neighbours by its rank: the greatest, or the median.
#pragma once

#include <vector>

#include "base/avx2.h"
#include "base/cancel.h"
#include "ops/filters/window.h"

namespace feedline::filters {

// Turns elements into unsigned keys of the same order and back, so that all types of one size share
// their code. NaNs lie beyond the infinity of their sign.
template <class Word>
struct Order {
  static constexpr int kBits = 8 * sizeof(Word);
  static constexpr Word kTopBit = Word{1} << (kBits - 1);

  FDL_HOST_DEVICE Word key(Word element) const { return folded(element) ^ flipped; }
  FDL_HOST_DEVICE Word element(Word key) const { return folded(key ^ flipped); }
  FDL_HOST_DEVICE Word folded(Word word) const {
    if constexpr (sizeof(Word) == 1) return word;  // No float is so small.
    return (word & kTopBit) != 0 ? word ^ flipped_if_negative : word;
  }

  Word flipped;
  Word flipped_if_negative;
};

// Its border is never constant.
template <class Word>
struct RankStep {
  FDL_HOST_DEVICE Word key_at(int64_t offset) const { return order.key(in[offset]); }
  FDL_HOST_DEVICE void store(int32_t row, int32_t column, Word key) const {
    out[int64_t{row} * columns + column] = order.element(key);
  }

  // Calls `visit(tap, key)`.
  template <int Side = 0, class Visit>
  FDL_INLINE void for_each_key(int32_t row, int32_t column, const Visit& visit) const {
    window.for_each_tap<Side>(in, row, column, Word{},
                              [&](int32_t tap, Word element) { visit(tap, order.key(element)); });
  }

  // Writes `combine(what is there, the key)` for each element of an input's row.
  template <class Combine>
  void read_row(int64_t start, Word* __restrict keys, const Combine& combine) const {
    const RankStep self = *this;  // No store can change a copy.
    for (int32_t k = 0; k < self.columns; ++k) keys[k] = combine(keys[k], self.key_at(start + k));
  }

  void store_row(int32_t row, const Word* keys) const {
    const RankStep self = *this;
    for (int32_t k = 0; k < self.columns; ++k) self.store(row, k, keys[k]);
  }

  const Word* in;
  Word* out;
  Order<Word> order;
  Window window;
  int32_t rows;
  int32_t columns;
};

template <class Word>
FDL_HOST_DEVICE Word greater(Word a, Word b) {
  return a > b ? a : b;
}

template <class Word>
FDL_HOST_DEVICE Word lesser(Word a, Word b) {
  return a < b ? a : b;
}

template <class Word>
struct Greatest : RankStep<Word> {
  FDL_HOST_DEVICE void operator()(int32_t row, int32_t column) const {
    Word best = 0;
    this->for_each_key(row, column, [&](int32_t, Word key) { best = greater(best, key); });
    this->store(row, column, best);
  }

  // Down the columns and then along the row, in whole lines.
  void on_host(const CancelFlag& cancelled) const {
    const Window& window = this->window;
    std::vector<Word> line(window.padded_length());
    std::vector<Word> best(this->columns);
    with_avx2([&] {
      for (int32_t row = 0; row < this->rows; ++row) {
        check_not_cancelled(cancelled);
        std::ranges::fill(line, 0);
        for (int32_t dy = 0; dy < window.y.taps; ++dy) {
          this->read_row(window.row_start(row, dy), window.middle_of(line.data()),
                         [](Word a, Word b) { return greater(a, b); });
        }
        window.pad(line.data());
        std::ranges::fill(best, 0);
        for (int64_t dx = 0; dx < window.x.taps; ++dx) {
          std::transform(best.begin(), best.end(), &line[dx * window.channels], best.begin(),
                         [](Word a, Word b) { return greater(a, b); });
        }
        this->store_row(row, best.data());
      }
    });
  }
};

template <class Word>
FDL_HOST_DEVICE Word median_of_3(Word a, Word b, Word c) {
  return greater(lesser(a, b), lesser(greater(a, b), c));
}

// With each row of 3 sorted, it is among the greatest of the lows, the median of the middles and
// the least of the highs.
template <class Word, class KeyAt>
FDL_INLINE Word median_of_9(const KeyAt& key_at) {
  Word low = 0;
  auto high = static_cast<Word>(-1);
  Word middles[3];
  FDL_UNROLL
  for (int dy = 0; dy < 3; ++dy) {
    const Word a = key_at(dy, 0);
    const Word b = key_at(dy, 1);
    const Word c = key_at(dy, 2);
    low = greater(low, lesser(lesser(a, b), c));
    high = lesser(high, greater(greater(a, b), c));
    middles[dy] = median_of_3(a, b, c);
  }
  return median_of_3(low, median_of_3(middles[0], middles[1], middles[2]), high);
}

// Huang's method for bytes: as a window slides, a histogram gains a line of keys and loses one, and
// the median moves from where it was. The counts lie `Stride` apart.
template <int Stride>
class RunningMedian {
 public:
  FDL_INLINE RunningMedian(uint16_t* counts, int32_t taps) : counts_(counts), half_(taps / 2) {
    for (int key = 0; key < kKeys; ++key) count_of(key) = 0;
  }

  FDL_INLINE void count(int key, int change) {
    count_of(key) += change;
    below_ += key < median_ ? change : 0;
  }

  // The window must be full.
  FDL_INLINE uint8_t median() {
    while (below_ > half_) below_ -= count_of(--median_);
    while (below_ + count_of(median_) <= half_) below_ += count_of(median_++);
    return static_cast<uint8_t>(median_);
  }

  static constexpr int kKeys = 256;

 private:
  FDL_INLINE uint16_t& count_of(int key) { return counts_[key * Stride]; }

  uint16_t* counts_;
  int32_t half_;
  int32_t below_ = 0;
  int median_ = 0;
};

// The median is the greatest key that at most half the keys are below. Beyond 3 x 3 it is found bit
// by bit, by counting, which needs neither a branch nor room to sort in.
template <class Word>
struct Median : RankStep<Word> {
  FDL_HOST_DEVICE void operator()(int32_t row, int32_t column) const {
    Word median = 0;
    if (is_square(3)) {
      Word keys[9];
      this->template for_each_key<3>(row, column, [&](int tap, Word key) { keys[tap] = key; });
      median = median_of_9<Word>([&](int dy, int dx) { return keys[3 * dy + dx]; });
    } else {
      FDL_NO_UNROLL
      for (Word bit = Order<Word>::kTopBit; bit != 0; bit >>= 1) {
        const Word trial = median | bit;
        int32_t below = 0;
        this->for_each_key(row, column, [&](int, Word key) { below += key < trial; });
        if (below <= taps() / 2) median = trial;
      }
    }
    this->store(row, column, median);
  }

  void on_host(const CancelFlag& cancelled) const {
    const Window& window = this->window;
    const int64_t length = window.padded_length();
    std::vector<Word> keys(this->rows * length);
    std::vector<const Word*> lines(window.y.taps);
    std::vector<Word> medians(this->columns);
    std::vector<Word> counts(this->columns);
    with_avx2([&] {
      for (int64_t row = 0; row < this->rows; ++row) {
        this->read_row(row * this->columns, window.middle_of(&keys[row * length]),
                       [](Word, Word key) { return key; });
        window.pad(&keys[row * length]);
      }
      for (int32_t row = 0; row < this->rows; ++row) {
        check_not_cancelled(cancelled);
        for (int32_t dy = 0; dy < window.y.taps; ++dy) {
          lines[dy] = &keys[std::clamp(row - window.y.anchor + dy, 0, this->rows - 1) * length];
        }
        find_in_row(lines, medians.data(), counts.data());
        this->store_row(row, medians.data());
      }
    });
  }

  FDL_HOST_DEVICE int32_t taps() const { return this->window.y.taps * this->window.x.taps; }
  FDL_HOST_DEVICE bool is_square(int side) const {
    return this->window.y.taps == side && this->window.x.taps == side;
  }

  using Lines = std::vector<const Word*>;

  void find_in_row(const Lines& lines, Word* __restrict medians, Word* __restrict counts) const {
    const int64_t count = this->columns;
    const int64_t step = this->window.channels;
    if (is_square(3)) {
      const Word* const three[] = {lines[0], lines[1], lines[2]};
      for (int64_t k = 0; k < count; ++k) {
        medians[k] = median_of_9<Word>([&](int dy, int dx) { return three[dy][k + dx * step]; });
      }
      return;
    }
    if constexpr (sizeof(Word) == 1) {
      if (taps() > UINT8_MAX) return slide_histograms(lines, medians);
    }
    const auto half = static_cast<Word>(taps() / 2);
    std::fill_n(medians, count, 0);
    for (Word bit = Order<Word>::kTopBit; bit != 0; bit >>= 1) {
      std::fill_n(counts, count, 0);
      for (const Word* line : lines) {
        for (int32_t dx = 0; dx < this->window.x.taps; ++dx, line += step) {
          for (int64_t k = 0; k < count; ++k) counts[k] += line[k] < Word(medians[k] | bit);
        }
      }
      for (int64_t k = 0; k < count; ++k) medians[k] |= counts[k] <= half ? bit : 0;
    }
  }

  // For windows so large that a byte could not count them.
  void slide_histograms(const Lines& lines, Word* medians) const {
    const int64_t step = this->window.channels;
    const int64_t span = (this->window.x.taps - 1) * step;
    for (int64_t channel = 0; channel < step; ++channel) {
      uint16_t counts[RunningMedian<1>::kKeys];
      RunningMedian<1> running(counts, taps());
      const auto count = [&](int64_t column, int change) {
        for (const Word* line : lines) running.count(line[column], change);
      };
      for (int64_t k = channel; k < span; k += step) count(k, 1);
      for (int64_t k = channel; k < this->columns; k += step) {
        count(k + span, 1);
        medians[k] = running.median();
        count(k, -1);
      }
    }
  }
};

}  // namespace feedline::filters
