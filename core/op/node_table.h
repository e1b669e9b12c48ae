// A table that a node makes once, and then reads in every iteration.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "data/batch.h"
#include "device/work.h"

namespace feedline {

// Any thread may use it.
class NodeTable {
 public:
  // Ready to read, on the host or on the work's stream. `make` gives it in host memory, and is
  // called once for the host and once for each GPU that asks.
  Batch on(Device device, Work& work, const std::function<Batch()>& make);

 private:
  std::mutex mutex_;
  std::map<const Gpu*, Batch> copies_;  // The host's is under null.
};

}  // namespace feedline
