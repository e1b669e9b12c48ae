#include "base/thread.h"

#include <sys/mman.h>

#include <atomic>
#include <exception>
#include <memory>

#include "base/cancel.h"
#include "base/error.h"

namespace feedline {
namespace {

// In a library that was loaded by dlopen, a thread's thread-local data is allocated at its first
// use, and the C library aborts if that fails. So address space is set aside before the stack is
// mapped, and the new thread spends it on that data before anything else can.
constexpr size_t kSpareBytes = size_t{2} << 20;

void allocate_thread_local_data() {
  [[maybe_unused]] const volatile bool of_this_library = has_interrupt_check();
  [[maybe_unused]] const volatile int of_exceptions = std::uncaught_exceptions();
}

[[noreturn]] void cannot_start(const std::string& cause) {
  fail(Status::kOutOfMemory,
       "cannot start a thread; out of memory or over the limit on threads: ", cause);
}

}  // namespace

std::thread start_thread(std::function<void()> body) {
  const auto started = std::make_shared<std::atomic<int32_t>>(0);
  void* spare = mmap(nullptr, kSpareBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (spare == MAP_FAILED) cannot_start(std::generic_category().message(errno));
  std::thread thread;
  try {
    thread = std::thread([body = std::move(body), started, spare] {
      munmap(spare, kSpareBytes);
      allocate_thread_local_data();
      *started = 1;
      started->notify_one();
      body();
    });
  } catch (const std::exception& error) {
    munmap(spare, kSpareBytes);
    cannot_start(error.what());
  }
  started->wait(0);
  return thread;
}

}  // namespace feedline
