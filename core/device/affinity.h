// Which cores our threads run on.
#pragma once

#include <functional>

#include "device/gpu.h"

namespace feedline {

// The cores that this thread may run on.
int usable_cores();

// A function that confines its calling thread to the usable cores nearest the GPU. It does nothing
// where the system does not say which those are.
std::function<void()> bind_near(const Gpu& gpu);

}  // namespace feedline
