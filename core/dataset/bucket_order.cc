#include "dataset/bucket_order.h"

#include <algorithm>

#include "base/error.h"
#include "base/fingerprint.h"
#include "dataset/permutation.h"
#include "op/random.h"

namespace feedline {
namespace {

// Padded to its longest sample, a bucket is at most this much padding, and so is any epoch. Wider
// buckets would shuffle better and fill their batches better.
constexpr double kMostPadding = 0.08;

// Many samples of one length must not take much shorter ones along.
constexpr double kShortestShare = 0.75;

struct Sample {
  double length;
  int64_t index;
};

// The lengths move with the indices, as looking each one up would miss the cache.
std::vector<Sample> sorted_by_length(std::span<const double> lengths) {
  std::vector<Sample> samples;
  samples.reserve(lengths.size());
  for (const double length : lengths) samples.push_back({length, std::ssize(samples)});
  std::ranges::sort(samples, [](const Sample& a, const Sample& b) {
    return a.length != b.length ? a.length > b.length : a.index < b.index;
  });
  return samples;
}

// How many of the samples, from the first on, form a bucket.
int64_t bucket_size(std::span<const Sample> longest_first, double max_batch_length) {
  const double longest = longest_first[0].length;
  double padding = 0;  // In multiples of the longest.
  int64_t count = 1;
  for (; count < std::ssize(longest_first); ++count) {
    const double length = longest_first[count].length;
    if (length < longest) padding += 1 - length / longest;
    if (length < kShortestShare * longest ||
        padding > kMostPadding * static_cast<double>(count + 1) ||
        (longest > max_batch_length && length <= max_batch_length)) {
      break;
    }
  }
  return count;
}

int64_t samples_that_fit(double longest, int64_t batch_size, double max_batch_length) {
  if (longest * static_cast<double>(batch_size) <= max_batch_length) return batch_size;
  return std::max<int64_t>(static_cast<int64_t>(max_batch_length / longest), 1);
}

}  // namespace

BucketOrder::BucketOrder(std::span<const double> lengths, int64_t batch_size,
                         double max_batch_length, bool shuffles)
    : Order(std::ssize(lengths)), shuffles_(shuffles) {
  const std::vector<Sample> samples = sorted_by_length(lengths);
  Fingerprint hash;
  longest_first_.reserve(samples.size());
  for (const Sample& sample : samples) hash.add(longest_first_.emplace_back(sample.index));
  Bucket next = {0, 0};
  while (next.first_position < size()) {
    buckets_.push_back(next);
    const auto rest = std::span(samples).subspan(next.first_position);
    const int64_t count = bucket_size(rest, max_batch_length);
    next.first_position += count;
    next.first_batch +=
        div_up(count, samples_that_fit(rest[0].length, batch_size, max_batch_length));
    hash.add(next.first_position);
    hash.add(next.first_batch);
  }
  layout_ = cat(next.first_batch, shuffles ? " shuffled" : "", " batches from ", buckets_.size(),
                " buckets, hash ", std::hex, hash.value());
  buckets_.push_back(next);
}

std::vector<Positions> BucketOrder::bucket_positions() const {
  std::vector<Positions> all;
  for (size_t i = 0; i + 1 < buckets_.size(); ++i) {
    const int64_t first = buckets_[i].first_position;
    all.push_back({first, buckets_[i + 1].first_position - first});
  }
  return all;
}

int64_t BucketOrder::index_at(int64_t seed, int64_t epoch, int64_t position) const {
  if (!shuffles_) return longest_first_[position];
  const auto after = std::ranges::upper_bound(buckets_, position, {}, &Bucket::first_position);
  const int64_t first = std::prev(after)->first_position;
  const auto key_of_epoch = static_cast<int64_t>(random_key(seed, kShuffleOrdinal, epoch));
  const uint64_t key = random_key(key_of_epoch, kShuffleOrdinal, first);
  return longest_first_[first + permuted(key, after->first_position - first, position - first)];
}

Positions BucketOrder::batch_at(int64_t seed, int64_t epoch, int64_t batch) const {
  if (shuffles_) batch = permuted(random_key(seed, kShuffleOrdinal, epoch), num_batches(), batch);
  const auto after = std::ranges::upper_bound(buckets_, batch, {}, &Bucket::first_batch);
  const Bucket& bucket = *std::prev(after);
  const Positions whole = {bucket.first_position, after->first_position - bucket.first_position};
  return whole.part(batch - bucket.first_batch, after->first_batch - bucket.first_batch);
}

}  // namespace feedline
