// Holds the windows that steps are using, has the coming ones read, and lets go of the used ones.
#pragma once

#include <map>
#include <span>

#include "dataset/block_order.h"
#include "dataset/slice_loader.h"

namespace feedline {

// What it holds never changes a result: whatever a step asks for that is not there is read again.
// Any number of threads may use it.
class BlockCache {
 public:
  // Some samples of one rank's epoch.
  struct Request {
    const BlockOrder& order;
    int64_t seed;
    int64_t epoch;
    int64_t rank;
    std::span<const int64_t> offsets;  // Among the rank's samples, in order. At least one.
    std::span<const BlockPlan::Place> places;
  };

  BlockCache(std::shared_ptr<const Store> store, OpenBlock open)
      : loader_(std::move(store), std::move(open)) {}

  // Waits for the samples, and takes them as used. The wait heeds `options.cancelled` and the
  // interrupt check. It throws if storage fails, which leaves no trace here.
  std::vector<BlockRow> take(const Request& request, const IoOptions& options);

 private:
  struct WindowKey {
    int64_t seed;
    int64_t epoch;
    int64_t rank;
    int64_t set;
    int64_t number;
    auto operator<=>(const WindowKey&) const = default;
  };

  struct Part {
    std::shared_ptr<Load> load;
    std::vector<bool> is_used;  // By row.
    int64_t unused = 0;
  };

  // It stays for a while after its rows have gone, lest a late step have them read ahead again.
  struct Window {
    double begin;  // As shares of the epoch.
    double end;
    int64_t group;
    std::vector<Part> parts;
  };

  struct Coming {
    WindowKey key;
    std::shared_ptr<const BlockPlan> plan;
  };

  static std::vector<Coming> coming_after(const Request& request);
  Window& window_for(const WindowKey& key, const BlockPlan& plan);
  void drop_far_from(const Request& request, const BlockPlan& plan);
  void mark_used(const Request& request, const BlockPlan& plan);

  SliceLoader loader_;  // Its mutex guards the rest.
  std::map<WindowKey, Window> windows_;
  int64_t largest_request_ = 0;
  std::pair<int64_t, double> furthest_;  // The epoch, and the share of it, that steps have reached.
};

}  // namespace feedline
