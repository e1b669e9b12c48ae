#include "exit_gate.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/error.h"

namespace feedline::remote {
namespace {

constexpr int kMostMillisecondsAtExit = 500;

std::atomic<int> threads_inside = 0;
std::atomic<bool> is_closed = false;

void close_gate() {
  if (is_closed.exchange(true)) return;
  for (int waited = 0; threads_inside > 0 && waited < kMostMillisecondsAtExit; ++waited) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

void close_gate_at_exit() {
  // A forked child has none of the threads.
  [[maybe_unused]] static const int once =
      pthread_atfork(nullptr, nullptr, [] { threads_inside = 0; });
  std::atexit(close_gate);
}

void check_gate_is_open() {
  if (is_closed) fail(Status::kCancelled, "the process is exiting");
}

InsideGate::InsideGate() {
  ++threads_inside;
  if (!is_closed) return;
  --threads_inside;
  check_gate_is_open();
}

InsideGate::~InsideGate() { --threads_inside; }

}  // namespace feedline::remote
