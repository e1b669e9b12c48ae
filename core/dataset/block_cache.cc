#include "dataset/block_cache.h"

#include <algorithm>

namespace feedline {
namespace {

// Lanes come to their steps in any order. A window is dropped although some of it is unused, as
// after resuming, once a step comes that is so many batches away.
constexpr int64_t kBatchesOfSlack = 16;

double share_of(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

// The windows to read ahead. In each set those are the window of the request's end, the next one,
// and those that begin within a window's length. They may be of the next epoch.
std::vector<BlockCache::Coming> BlockCache::coming_after(const Request& request) {
  std::vector<Coming> coming;
  const auto plan = request.order.plan(request.seed, request.epoch, request.rank);
  const double now = share_of(request.offsets.back(), plan->size());
  const double horizon = now + share_of(request.order.blocks().window, plan->size());
  for (int64_t set = 0; set < std::ssize(plan->sets()); ++set) {
    const Stretch& own = plan->sets()[set];
    if (own.size() == 0) continue;
    const auto offset = static_cast<int64_t>(now * static_cast<double>(own.size()));
    int64_t number = own.window_at(std::min(offset, own.size() - 1));
    int64_t taken = 0;
    for (int64_t later = 0; later < 2; ++later, number = 0) {
      if (taken >= 2 && static_cast<double>(later) >= horizon) break;
      const auto epoch_plan = request.order.plan(request.seed, request.epoch + later, request.rank);
      const Stretch& stretch = epoch_plan->sets()[set];
      for (; number < stretch.num_windows(); ++number, ++taken) {
        const double begin = share_of(stretch.start_of(number), stretch.size());
        if (taken >= 2 && static_cast<double>(later) + begin >= horizon) break;
        coming.push_back(
            {{request.seed, request.epoch + later, request.rank, set, number}, epoch_plan});
      }
    }
  }
  return coming;
}

// Finds the window, or makes it and requests all its slices.
BlockCache::Window& BlockCache::window_for(const WindowKey& key, const BlockPlan& plan) {
  const auto after = windows_.lower_bound(key);
  if (after != windows_.end() && after->first == key) return after->second;

  const Stretch& stretch = plan.sets()[key.set];
  Window window = {.begin = share_of(stretch.start_of(key.number), stretch.size()),
                   .end = share_of(stretch.start_of(key.number + 1), stretch.size()),
                   .group = stretch.group_of(key.number)};
  // A neighbouring window of the same group, whose tracks the new one shares.
  const Window* sibling = nullptr;
  const auto consider = [&](const auto& entry) {
    WindowKey other = entry.first;
    other.number = key.number;
    if (other == key && entry.second.group == window.group) sibling = &entry.second;
  };
  if (after != windows_.end()) consider(*after);
  if (after != windows_.begin()) consider(*std::prev(after));

  const bool ends_group = stretch.group_of(key.number + 1) != window.group;
  for (const Slice& slice : stretch.slices_of(key.number)) {
    const std::shared_ptr<Track> track = sibling != nullptr
                                             ? sibling->parts[window.parts.size()].load->track
                                             : std::make_shared<Track>();
    window.parts.push_back(
        {std::make_shared<Load>(Load{slice, {key.epoch, window.begin}, track, ends_group})});
  }
  Window& kept = windows_.emplace_hint(after, key, std::move(window))->second;
  for (const Part& part : kept.parts) {
    if (part.load->slice.count > 0) loader_.request(part.load);
  }
  return kept;
}

void BlockCache::drop_far_from(const Request& request, const BlockPlan& plan) {
  largest_request_ = std::max(largest_request_, std::ssize(request.offsets));
  const double slack = share_of(kBatchesOfSlack * largest_request_, plan.size());
  const double now = share_of(request.offsets.front(), plan.size());
  const auto from_now = [&](int64_t epoch, double share) {
    return static_cast<double>(epoch - request.epoch) + share - now;
  };
  const double lead = from_now(furthest_.first, furthest_.second);
  const bool has_gone_back = lead > slack;
  if (has_gone_back || lead < 0) furthest_ = {request.epoch, now};
  std::erase_if(windows_, [&](const auto& entry) {
    const auto& [key, window] = entry;
    if (!has_gone_back && key.seed == request.seed && from_now(key.epoch, window.end) > -slack) {
      return false;
    }
    for (const Part& part : window.parts) loader_.withdraw(part.load);
    return true;
  });
}

void BlockCache::mark_used(const Request& request, const BlockPlan& plan) {
  for (size_t i = 0; i < request.places.size(); ++i) {
    const auto& [set, place] = request.places[i];
    const auto window =
        windows_.find({request.seed, request.epoch, request.rank, set, place.window});
    // The rank's last sample stays, as it may yet have to pad a batch.
    if (window == windows_.end() || request.offsets[i] == plan.size() - 1) continue;
    Part& part = window->second.parts[place.slice];
    if (part.is_used.empty()) {
      part.is_used.resize(part.load->slice.count);
      part.unused = part.load->slice.count;
    }
    if (part.is_used[place.row]) continue;
    part.is_used[place.row] = true;
    if (--part.unused > 0) continue;
    part.load->rows.reset();
    part.is_used = {};
  }
}

std::vector<BlockRow> BlockCache::take(const Request& request, const IoOptions& options) {
  struct Awaited {
    size_t sample;
    std::shared_ptr<Load> load;
    int64_t failures_before;
  };
  const auto plan = request.order.plan(request.seed, request.epoch, request.rank);
  const std::vector<Coming> coming = coming_after(request);
  std::vector<BlockRow> rows(request.places.size());
  std::vector<Awaited> awaited;
  awaited.reserve(rows.size());

  SliceLoader::Lock lock = loader_.lock();
  drop_far_from(request, *plan);
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto& [set, place] = request.places[i];
    const WindowKey key = {request.seed, request.epoch, request.rank, set, place.window};
    const std::shared_ptr<Load>& load = window_for(key, *plan).parts[place.slice].load;
    awaited.push_back({i, load, load->failures});
    rows[i].row = place.row;
  }
  for (const Coming& window : coming) window_for(window.key, *window.plan);

  while (true) {
    std::erase_if(awaited, [&](const Awaited& one) {
      rows[one.sample].rows = one.load->rows;
      return one.load->rows != nullptr;
    });
    for (const Awaited& one : awaited) {
      if (one.load->failures > one.failures_before) throw Error(*one.load->latest_failure);
      loader_.request(one.load);
    }
    loader_.start(options);
    if (awaited.empty()) break;
    loader_.wait(lock);
    lock.unlock();
    if (options.cancelled != nullptr) check_not_cancelled(*options.cancelled);
    check_not_interrupted();
    lock.lock();
  }
  mark_used(request, *plan);
  return rows;
}

}  // namespace feedline
