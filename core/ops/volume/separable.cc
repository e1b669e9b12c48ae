#include "ops/volume/separable.h"

#include <algorithm>
#include <array>

#include "ops/common/convert.h"
#include "ops/volume/line_pass.h"

namespace feedline {
namespace {

// Those that shrink the most go first, which leaves the others less to do.
std::vector<LineFilter> in_order(std::vector<LineFilter> filters) {
  const auto idle = std::ranges::stable_partition(
      filters, [](const LineFilter& filter) { return !filter.changes_nothing(); });
  filters.erase(std::max(idle.begin(), filters.begin() + 1), filters.end());
  std::ranges::stable_sort(filters, {}, [](const LineFilter& filter) {
    return static_cast<double>(filter.out_extent()) / static_cast<double>(filter.in_extent());
  });
  return filters;
}

// The passes of a batch, and their tables.
template <class Sum>
class Filtering {
 public:
  explicit Filtering(RunContext& ctx) : ctx_(ctx), samples_(ctx.size()) {}

  // The pointers between the passes are left for `run`.
  void add(int64_t sample, const std::vector<LineFilter>& filters, const Batch& output) {
    const Batch& input = ctx_.input();
    Shape shape = input.shape(sample);
    std::vector<LinePass> passes;
    for (const LineFilter& filter : filters) {
      const int axis = filter.axis();
      passes.push_back({.from = dtype_of<Sum>(),
                        .to = dtype_of<Sum>(),
                        .outer = shape.volume(0, axis),
                        .in_extent = shape[axis],
                        .out_extent = Divisor(filter.out_extent()),
                        .inner = Divisor(shape.volume(axis + 1, shape.rank())),
                        .first_taps = std::ssize(taps_)});
      shape[axis] = filter.out_extent();
      for (LineTaps taps : filter.taps()) {
        taps.first_weight += std::ssize(weights_);
        taps_.push_back(taps);
      }
      weights_.insert(weights_.end(), filter.weights().begin(), filter.weights().end());
    }
    passes.front().in = input.data(sample);
    passes.front().from = input.dtype();
    passes.back().out = output.data(sample);
    passes.back().to = output.dtype();
    samples_[sample] = std::move(passes);
  }

  void run() {
    if (ctx_.on_gpu()) return run_on_stream();
    ctx_.for_each_sample_in_parallel([&](int64_t i) { run_on_host(samples_[i]); },
                                     [&](int64_t i) { return cost_of(samples_[i]); });
  }

 private:
  static int64_t cost_of(const std::vector<LinePass>& passes) {
    int64_t elements = 0;
    for (const LinePass& pass : passes) {
      elements += pass.elements() + pass.outer * pass.in_extent * pass.inner.value();
    }
    return elements * static_cast<int64_t>(sizeof(Sum));
  }

  // The passes write to the two halves of their scratch memory in turn.
  static std::array<int64_t, 2> halves_of(const std::vector<LinePass>& passes) {
    std::array<int64_t, 2> halves = {};
    for (size_t k = 0; k + 1 < passes.size(); ++k) {
      halves[k % 2] = std::max(halves[k % 2], passes[k].elements());
    }
    return halves;
  }

  static int64_t scratch_size(const std::vector<LinePass>& passes) {
    const auto [first, second] = halves_of(passes);
    return first + second;
  }

  static void connect(std::vector<LinePass>& passes, Sum* scratch) {
    const int64_t first_half = halves_of(passes)[0];
    for (size_t k = 0; k + 1 < passes.size(); ++k) {
      passes[k + 1].in = passes[k].out = reinterpret_cast<std::byte*>(scratch + k % 2 * first_half);
    }
  }

  void run_on_host(std::vector<LinePass>& passes) const {
    const BufferPtr scratch =
        Buffer::allocate(MemoryKind::kPageable, scratch_size(passes) * sizeof(Sum), nullptr);
    connect(passes, reinterpret_cast<Sum*>(scratch->data()));
    for (const LinePass& pass : passes) filter_lines_on_host(pass, taps_.data(), weights_.data());
  }

  // One launch takes the first pass of each sample, the next one the second, and so on.
  void run_on_stream() {
    int64_t total = 0;
    for (const std::vector<LinePass>& passes : samples_) total += scratch_size(passes);
    Work& work = ctx_.work();
    Sum* scratch = work.scratch<Sum>(total);
    std::vector<std::vector<LinePass>> rounds;
    for (std::vector<LinePass>& passes : samples_) {
      connect(passes, scratch);
      scratch += scratch_size(passes);
      rounds.resize(std::max(rounds.size(), passes.size()));
      for (size_t k = 0; k < passes.size(); ++k) rounds[k].push_back(passes[k]);
    }
    if (rounds.empty()) return;
    const LineTaps* taps = work.upload(taps_);
    const Sum* weights = work.upload(weights_);
    for (const std::vector<LinePass>& round : rounds) {
      filter_lines_on_stream(round, taps, weights, work);
    }
  }

  RunContext& ctx_;
  std::vector<std::vector<LinePass>> samples_;
  std::vector<LineTaps> taps_;
  std::vector<Sum> weights_;
};

bool fits_in_float(DType dtype) { return size_of(dtype) <= 2 || dtype == DType::kFloat32; }

}  // namespace

void filter_axes(RunContext& ctx, const Batch& output,
                 const std::function<std::vector<LineFilter>(int64_t)>& filters_of) {
  const auto run = [&](auto filtering) {
    ctx.for_each_sample([&](int64_t i) {
      if (output.elements(i) != 0) filtering.add(i, in_order(filters_of(i)), output);
    });
    filtering.run();
  };
  if (fits_in_float(ctx.input().dtype()) && fits_in_float(output.dtype())) {
    run(Filtering<float>(ctx));
  } else {
    run(Filtering<double>(ctx));
  }
}

}  // namespace feedline
