#include "op/node_table.h"

#include <utility>

#include "data/copy.h"

namespace feedline {

Batch NodeTable::on(Device device, Work& work, const std::function<Batch()>& make) {
  const Gpu* gpu = device == Device::kGpu ? work.gpu().get() : nullptr;
  const std::scoped_lock lock(mutex_);
  if (!copies_.contains(gpu)) {
    Batch made = make();
    if (gpu != nullptr) {
      made = copy_of(made, MemoryKind::kDevice, work);
      made.ready = std::make_shared<Event>(work.gpu(), work.stream());
    }
    made.buffer()->reserve_for_library();
    copies_.emplace(gpu, std::move(made));
  }
  Batch table = copies_.at(gpu);
  if (const EventPtr uploaded = std::exchange(table.ready, nullptr)) work.queue_after(*uploaded);
  work.hold(table.buffer());
  return table;
}

}  // namespace feedline
