// Starting the library's threads.
#pragma once

#include <functional>
#include <thread>

namespace feedline {

// Use it for every thread. Failing to start is reported as running out of memory, which is what a
// thread needs, and never ends the process.
std::thread start_thread(std::function<void()> body);

}  // namespace feedline
