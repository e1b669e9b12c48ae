#include "ops/readers/read_samples.h"

#include <algorithm>

#include "device/thread_pool.h"
#include "ops/readers/storage.h"

namespace feedline {
namespace {

// One thread reads less than this from the page cache sooner than several wake up.
constexpr int64_t kLeastParallelCost = 64 << 10;

struct Item {
  int64_t sample;
  int64_t cost;
};

}  // namespace

void read_samples(const Store& store, RunContext& context, Store::Task task,
                  const std::function<int64_t(int64_t)>& cost) {
  const auto items = std::make_shared<std::vector<Item>>();
  items->reserve(context.size());
  int64_t total = 0;
  for (int64_t i = 0; i < context.size(); ++i) {
    const Item item = {i, context.failed(i) ? 0 : cost(i)};
    if (item.cost > 0) items->push_back(item);
    total += item.cost;
  }
  if (items->empty()) return;
  std::ranges::stable_sort(*items, std::greater(), &Item::cost);

  const StorageWait wait(store, context);
  const Failures failures =
      store.run(std::ssize(*items),
                [items, task = std::move(task)](const FileSystem& files, int64_t k) {
                  task(files, (*items)[k].sample);
                },
                {.threads = context.pool().size_without_reserve(),
                 .is_little = total < kLeastParallelCost || items->size() == 1,
                 .pool = &context.pool(),
                 .bytes = total,
                 .cancelled = context.work().cancelled(),
                 .on_start = context.pool().on_start()});

  if (std::ranges::none_of(failures, &std::optional<Error>::has_value)) return;
  Failures by_sample(context.size());
  for (size_t k = 0; k < failures.size(); ++k) by_sample[(*items)[k].sample] = failures[k];
  context.for_each_sample([&](int64_t i) {
    if (const std::optional<Error>& failure = by_sample[i]) throw Error(*failure);
  });
}

}  // namespace feedline
