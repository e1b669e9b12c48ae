// Memory that nobody holds any more, but that queued GPU work may still use.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "device/event.h"

namespace feedline {

struct Retired {
  std::shared_ptr<void> owner;  // Dropping it frees the memory.
  size_t size = 0;
  std::vector<EventPtr> uses;
  // Set if it was used on a stream that may be gone, where recording an event would crash. Only
  // a fence of the whole device then tells when it is free.
  std::shared_ptr<Gpu> quarantine;
  std::shared_ptr<void> token;  // Held until the uses are over; see Buffer::hold_while_busy.
};

}  // namespace feedline
