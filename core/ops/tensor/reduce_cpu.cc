// Reductions on the host, in the GPU's order; see Summation.
#include "ops/tensor/reduce.h"

namespace feedline::tensor {
namespace {

// A group's members lie in runs of one length and stride: those of its last reduced axes.
struct MemberRuns {
  explicit MemberRuns(const Reduced& sample) : members(sample.grouped.members) {
    if (sample.group_size > 1) stride = members.first_use_of(1);
    // Members are evenly spaced up to the end of the first run, and further apart from then on.
    int64_t least = 1;
    for (int64_t most = sample.group_size; least < most;) {
      const int64_t middle = (least + most + 1) / 2;
      if (members.first_use_of(middle - 1) == (middle - 1) * stride) {
        least = middle;
      } else {
        most = middle - 1;
      }
    }
    length = Divisor(least);
  }

  template <class From, class Total>
  void load(const From* group, int64_t first, int64_t count, Total* out) const {
    for (int64_t done = 0; done < count;) {
      const From* in = group + members.first_use_of(first + done);
      const int64_t run = std::min(count - done, length.value() - length.remainder(first + done));
      for (int64_t k = 0; k < run; ++k) out[done + k] = convert<Total>(in[k * stride]);
      done += run;
    }
  }

  const Broadcast& members;
  int64_t stride = 1;
  Divisor length;
};

template <class Total>
Total total_of_part(const Reduction rule, const Reduced& sample, const MemberRuns& runs,
                    int64_t group, int64_t begin) {
  const int64_t origin = sample.grouped.groups.first_use_of(group);
  const int64_t end = std::min(begin + sample.part_size, sample.group_size);
  const double centre = rule.centre_of(sample, group);
  constexpr int64_t kPiece = 4 * Summation::kMostLanes;
  const int64_t depth = sample.depth;
  Total lanes[Summation::kMostLanes];
  Total elements[kPiece];
  std::fill_n(lanes, depth, rule.identity<Total>());
  for (int64_t count = 0; begin < end; begin += count) {
    count = end - begin <= kPiece ? end - begin : kPiece / depth * depth;
    visit_dtype(rule.from, [&]<class From>(From) {
      runs.load(static_cast<const From*>(sample.grouped.in) + origin, begin, count, elements);
    });
    for (int64_t first = 0; first < count; first += depth) {
      const int64_t width = std::min(depth, count - first);
      for (int64_t lane = 0; lane < width; ++lane) {
        lanes[lane] = rule.joined(lanes[lane], rule.term(elements[first + lane], centre));
      }
    }
  }
  for (int64_t left = depth; left > 1; left = div_up(left, 2)) {
    for (int64_t lane = 0; lane < left / 2; ++lane) {
      lanes[lane] = rule.joined(lanes[lane], lanes[lane + div_up(left, 2)]);
    }
  }
  return lanes[0];
}

}  // namespace

void reduce_on_host(const Reduction& rule, const Reduced& sample) {
  const MemberRuns runs(sample);
  visit_total(rule, [&]<class Total>(Total) {
    for (int64_t group = 0; group < sample.grouped.num_groups; ++group) {
      auto total = rule.identity<Total>();
      for (int64_t begin = 0; begin < sample.group_size; begin += sample.part_size) {
        total = rule.joined(total, total_of_part<Total>(rule, sample, runs, group, begin));
      }
      rule.store(sample, group, total);
    }
  });
}

}  // namespace feedline::tensor
