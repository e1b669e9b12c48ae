#include "dataset/sample_gatherer.h"

#include <algorithm>
#include <set>

#include "dataset/slice_loader.h"

namespace feedline {
namespace {

size_t blocks_in_window(const Blocks& blocks) {
  int64_t largest = 1;
  for (int64_t block = 0; block < blocks.num_blocks(); ++block) {
    largest = std::max(largest, blocks.count_in(block));
  }
  return std::max<int64_t>(blocks.window / largest, 1);
}

}  // namespace

SampleGatherer::SampleGatherer(std::shared_ptr<const Blocks> blocks,
                               std::shared_ptr<const Store> store, OpenBlock open, CopyRows copy)
    : blocks_(std::move(blocks)),
      store_(std::move(store)),
      open_(std::move(open)),
      copy_(std::move(copy)),
      most_jobs_(blocks_in_window(*blocks_)) {}

void SampleGatherer::expect(std::span<const int64_t> indices, bool starts_over) {
  const std::scoped_lock lock(mutex_);
  if (starts_over) {
    in_order_.clear();
    expected_.clear();
  }
  for (const int64_t index : indices) {
    ++in_order_.emplace_back(expected_.try_emplace(index).first)->second.times;
  }
  for (; std::ssize(in_order_) > 2 * blocks_->window; in_order_.pop_front()) {
    if (--in_order_.front()->second.times == 0) expected_.erase(in_order_.front());
  }
}

std::vector<BlockRow> SampleGatherer::take(std::span<const int64_t> indices,
                                           const IoOptions& options) {
  std::vector<BlockRow> rows(indices.size());
  if (fill_in(indices, rows).empty()) return rows;
  std::unique_lock turn(reading_, std::defer_lock);
  while (!turn.try_lock_for(kCancelPollInterval)) {
    if (options.cancelled != nullptr) check_not_cancelled(*options.cancelled);
    check_not_interrupted();
  }
  for (auto missing = fill_in(indices, rows); !missing.empty(); missing = fill_in(indices, rows)) {
    keep(*run(jobs_for(missing), options), indices, rows);
  }
  return rows;
}

int64_t SampleGatherer::reads_per_sample() const {
  const std::scoped_lock lock(mutex_);
  return samples_wanted_ < blocks_->window ? 1 : samples_read_ / samples_wanted_;
}

// Gives `rows` those that it has, and returns the indices that are still missing.
std::vector<int64_t> SampleGatherer::fill_in(std::span<const int64_t> indices,
                                             std::vector<BlockRow>& rows) const {
  const std::scoped_lock lock(mutex_);
  std::vector<int64_t> missing;
  for (size_t i = 0; i < indices.size(); ++i) {
    const auto found = expected_.find(indices[i]);
    if (!rows[i].rows && found != expected_.end()) rows[i] = found->second.row;
    if (!rows[i].rows) missing.push_back(indices[i]);
  }
  return missing;
}

// Makes a job for each block that has a missing sample. While there is room it adds the blocks of
// the next quarter of a window, to keep the threads busy. Later blocks wait, as too few of their
// wanted samples are known yet.
SampleGatherer::Jobs SampleGatherer::jobs_for(std::span<const int64_t> missing) const {
  std::map<int64_t, std::set<int64_t>> wanted;  // Indices, by block.
  const auto want = [&](int64_t index) {
    const int64_t block = blocks_->block_of(index);
    if (wanted.size() < most_jobs_ || wanted.contains(block)) wanted[block].insert(index);
  };
  std::ranges::for_each(missing, want);

  const std::scoped_lock lock(mutex_);
  const int64_t due = std::ssize(in_order_) - blocks_->window * 3 / 4;
  for (int64_t i = 0; i < due && wanted.size() < most_jobs_; ++i) {
    if (!in_order_[i]->second.row.rows) want(in_order_[i]->first);
  }
  Jobs jobs;
  for (auto& [block, indices] : wanted) {
    const int64_t start = blocks_->starts[block];
    const auto end = expected_.lower_bound(blocks_->starts[block + 1]);
    for (auto each = expected_.lower_bound(start); each != end; ++each) {
      if (!each->second.row.rows) indices.insert(each->first);
    }
    Job& job = jobs.emplace_back(block);
    for (const int64_t index : indices) job.rows.push_back(index - start);
  }
  return jobs;
}

std::shared_ptr<const SampleGatherer::Jobs> SampleGatherer::run(Jobs jobs,
                                                                const IoOptions& options) const {
  const auto shared = std::make_shared<Jobs>(std::move(jobs));
  const auto read = [shared, blocks = blocks_, open = open_, copy = copy_](const FileSystem& files,
                                                                           int64_t k) {
    Job& job = (*shared)[k];
    const int64_t count = blocks->count_in(job.block);
    Track track;
    const std::shared_ptr<const Rows> all = read_slice(files, open, {job.block, 0, count}, track);
    const bool keeps_all = all->damage || std::ssize(job.rows) == count;
    const std::shared_ptr<const Rows> some = keeps_all ? nullptr : copy(job.block, *all, job.rows);
    for (int64_t i = 0; i < std::ssize(job.rows); ++i) {
      job.results.push_back(some ? BlockRow{some, i} : BlockRow{all, job.rows[i]});
    }
  };
  for (const std::optional<Error>& failure : store_->run(std::ssize(*shared), read, options)) {
    if (failure) throw Error(*failure);
  }
  return shared;
}

// The step's own samples go straight to `rows`, as nobody may have announced them.
void SampleGatherer::keep(const Jobs& jobs, std::span<const int64_t> indices,
                          std::vector<BlockRow>& rows) {
  std::map<int64_t, BlockRow> own;
  for (const int64_t index : indices) own.try_emplace(index);
  const std::scoped_lock lock(mutex_);
  for (const Job& job : jobs) {
    samples_read_ += blocks_->count_in(job.block);
    samples_wanted_ += std::ssize(job.rows);
    for (size_t i = 0; i < job.rows.size(); ++i) {
      const int64_t index = blocks_->starts[job.block] + job.rows[i];
      if (const auto found = own.find(index); found != own.end()) found->second = job.results[i];
      const auto found = expected_.find(index);
      if (found != expected_.end()) found->second.row = job.results[i];
    }
  }
  for (size_t i = 0; i < indices.size(); ++i) {
    if (!rows[i].rows) rows[i] = own.at(indices[i]);
  }
}

}  // namespace feedline
