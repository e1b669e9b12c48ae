#include "dataset/blocks.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace feedline {
namespace {

// Up to here a double tells every position from the next.
constexpr int64_t kMostSamples = int64_t{1} << 50;

}  // namespace

Blocks::Blocks(std::span<const int64_t> counts) : set_starts{0, std::ssize(counts)} {
  starts.reserve(counts.size() + 1);
  for (const int64_t count : counts) {
    require(count >= 0 && count <= kMostSamples - size(), "a count of ", count,
            " samples is negative, or brings the data set beyond 2^50");
    starts.push_back(size() + count);
  }
}

void Blocks::take_args(const Args& args) {
  if (args.has("shuffle_window")) window = args.integer("shuffle_window");
  if (!args.has("proportions")) {
    set_starts = {0, num_blocks()};
    return;
  }
  require(!args.has("weights"), "the arguments 'proportions' and 'weights' exclude each other");
  proportions = args.floats("proportions");
  require(proportions.size() + 1 == set_starts.size(), "argument 'proportions' has ",
          proportions.size(), " values, expected one for each of the ", set_starts.size() - 1,
          " entries of 'paths'");
  const double sum = std::accumulate(proportions.begin(), proportions.end(), 0.0);
  require(std::isnormal(sum), "argument 'proportions' adds up to ", sum,
          ", expected a positive sum");
  for (size_t set = 0; set < proportions.size(); ++set) {
    require(proportions[set] == 0 || starts[set_starts[set]] < starts[set_starts[set + 1]],
            "entry ", set, " of 'paths' has no samples, but its proportion is ", proportions[set]);
  }
}

int64_t Blocks::block_of(int64_t index) const {
  return std::ranges::upper_bound(starts, index) - starts.begin() - 1;
}

std::vector<ArgSpec> block_args() {
  return {
      {.name = "shuffle_window",
       .type = ArgType::kInt,
       .doc = "For a data set that is read in blocks: how many samples are shuffled among each "
              "other. About three times as many are in memory.",
       .min = 1,
       .max = kMostSamples},
      {.name = "proportions",
       .type = ArgType::kFloat,
       .doc = "Mixes the entries of `paths` as sets of their own, and gives each one's part of "
              "every batch. A set that runs out starts again.",
       .max_count = kAnyCount,
       .min = 0},
  };
}

}  // namespace feedline
