#include "boundary.h"

#include <pthread.h>

#include <array>
#include <memory>

#include "base/outage.h"
#include "base/printable.h"
#include "base/process.h"
#include "base/urls.h"
#include "device/callbacks.h"

namespace feedline::capi {
namespace {

struct ThreadTexts {
  std::string last_error;
  std::string result;
  std::vector<int64_t> numbers;
};

// A callback has its own, so that its calls spoil no result of the call that it runs in.
using BothTexts = std::array<ThreadTexts, 2>;

// `exit` destroys thread_local objects before it runs the program's handlers, which may still call
// us. A key's destructor runs only when a thread ends.
pthread_key_t texts_key() {
  static const pthread_key_t key = [] {
    pthread_key_t made = {};
    pthread_key_create(&made, [](void* both) { std::destroy_at(static_cast<BothTexts*>(both)); });
    return made;
  }();
  return key;
}

ThreadTexts& texts() {
  alignas(BothTexts) thread_local std::byte storage[sizeof(BothTexts)];
  auto* both = static_cast<BothTexts*>(pthread_getspecific(texts_key()));
  if (both == nullptr) pthread_setspecific(texts_key(), both = new (storage) BothTexts());
  return (*both)[ReleaseCallbacks::running() ? 1 : 0];
}

}  // namespace

static_assert(FDL_ERROR_USER_CODE == static_cast<int>(Status::kUserCode));
static_assert(FDL_INTERRUPTED == static_cast<int>(Status::kInterrupted));
static_assert(FDL_FLOAT64 == static_cast<int>(DType::kFloat64));
static_assert(FDL_DEVICE_GPU == static_cast<int>(Device::kGpu));
static_assert(FDL_MAX_NDIM == kMaxRank && FDL_MAX_BATCH_SIZE == kMaxBatchSize);

fdl_status leave(const Error* error) noexcept {
  try {
    if (error != nullptr) {
      const bool condition = static_cast<int>(error->status()) > 0;  // Polled for, so kept quick.
      texts().last_error = condition ? error->what() : printable(without_secrets(error->what()));
    }
  } catch (...) {
    texts().last_error = "out of memory";  // Short enough to need none.
  }
  if (auto* callbacks = per_process_if_made<ReleaseCallbacks>()) callbacks->run_due();
  if (error == nullptr) return FDL_OK;
  return error->status() == kOutage ? FDL_ERROR_IO : static_cast<fdl_status>(error->status());
}

const char* keep_text(std::string text) { return (texts().result = std::move(text)).c_str(); }

const int64_t* keep_numbers(std::vector<int64_t> numbers) {
  return numbers.empty() ? nullptr : (texts().numbers = std::move(numbers)).data();
}

CStrings::CStrings(std::span<const std::string> strings)
    : strings_(strings.begin(), strings.end()) {
  pointers_.reserve(strings_.size());
  for (const std::string& text : strings_) pointers_.push_back(text.c_str());
}

std::vector<std::string> optional_names(const char* const* names, int64_t count) {
  constexpr int64_t kMostNames = 1 << 16;
  require(count >= 0 && count <= kMostNames, "the count is ", count, ", expected 0 to ",
          kMostNames);
  std::vector<std::string> strings(count);
  for (int64_t i = 0; names != nullptr && i < count; ++i) {
    if (names[i] != nullptr) strings[i] = names[i];
  }
  return strings;
}

void check_unknown_members(const void* given, size_t known, size_t size, const char* name) {
  constexpr size_t kLargestStruct = 4096;
  require(size <= kLargestStruct, "'", name, "' has a struct_size of ", size, ", expected ", known);
  for (size_t offset = known; offset < size; ++offset) {
    require(static_cast<const char*>(given)[offset] == 0, "'", name, "' sets a member at byte ",
            offset, " that needs a newer library; this one knows ", known, " bytes");
  }
}

std::optional<std::chrono::milliseconds> to_timeout(int64_t timeout_ms) {
  require(timeout_ms >= FDL_WAIT_FOREVER, "'timeout_ms' is ", timeout_ms,
          ", expected 0 or more, or FDL_WAIT_FOREVER");
  constexpr int64_t kAsGoodAsForever = int64_t{1} << 40;  // Longer would overflow the clock.
  if (timeout_ms == FDL_WAIT_FOREVER || timeout_ms >= kAsGoodAsForever) return std::nullopt;
  return std::chrono::milliseconds(timeout_ms);
}

Device to_device(fdl_device device) {
  require(device >= FDL_DEVICE_AUTO && device <= FDL_DEVICE_GPU, "'device' is ", device,
          ", expected FDL_DEVICE_AUTO, FDL_DEVICE_CPU or FDL_DEVICE_GPU");
  return static_cast<Device>(device);
}

}  // namespace feedline::capi

const char* fdl_last_error() { return feedline::capi::texts().last_error.c_str(); }
