#include "dataset/storage_wait.h"

#include <exception>

#include "op/run_context.h"

namespace feedline {

using Clock = std::chrono::steady_clock;

StorageWait::StorageWait(const Store& store, RunContext& context)
    : files_(store.files()->calls_at_once() != 0 ? store.files().get() : nullptr),
      context_(context),
      start_(files_ != nullptr ? Clock::now() : Clock::time_point()) {}

StorageWait::~StorageWait() {
  // A step that fails counts nothing, so the figures are left for the next.
  if (files_ == nullptr || std::uncaught_exceptions() > 0) return;
  try {
    const StorageReport report = files_->take_report();
    const auto waited = std::chrono::round<std::chrono::microseconds>(Clock::now() - start_);
    context_.count("storage_wait_microseconds", waited.count());
    context_.count("storage_requests", report.requests);
    context_.count("storage_bytes", report.bytes);
    context_.count("storage_retries", report.retries);
    context_.count("storage_cache_hits", report.cache_hits);
    context_.count("storage_cache_bytes", report.cache_bytes);
    for (const std::string& text : report.warnings) context_.warn(text, text);
  } catch (const std::bad_alloc&) {
    return;  // Only figures are lost, and the step's own next allocation will tell.
  }
}

}  // namespace feedline
