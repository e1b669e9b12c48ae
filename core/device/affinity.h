// Which cores our threads run on.
#pragma once

#include <functional>
#include <iosfwd>

#include "device/gpu.h"

namespace feedline {

// The cores that this thread may run on.
int usable_cores();

// A function that confines its calling thread to the usable cores of a list like "0-15,32-47". It
// does nothing if there are none.
std::function<void()> bind_to(std::istream& list);

// The same for the cores nearest the GPU, where the system says which those are.
std::function<void()> bind_near(const Gpu& gpu);

}  // namespace feedline
