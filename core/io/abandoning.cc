#include "io/abandoning.h"

#include <algorithm>
#include <exception>
#include <optional>
#include <vector>

#include "base/thread.h"

namespace feedline {

void call_in_parallel(int64_t count, int threads, const std::function<void(int64_t)>& call) {
  std::atomic<int64_t> next = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  const auto work = [&, flag = abandon_flag()] {
    std::optional<Abandonable> scope;
    if (flag != nullptr) scope.emplace(*flag);
    try {
      for (int64_t i = next++; i < count && !has_failed; i = next++) call(i);
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  };
  std::vector<std::thread> helpers;
  helpers.reserve(threads);
  try {
    while (std::ssize(helpers) + 1 < std::min<int64_t>(threads, count)) {
      helpers.push_back(start_thread(work));
    }
  } catch (const std::exception&) {  // NOLINT(*-empty-catch): fewer threads only take longer.
  }
  work();
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace feedline
