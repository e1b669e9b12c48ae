#include "boundary.h"

#include <array>

#include "device/callbacks.h"

namespace feedline::capi {
namespace {

struct ThreadTexts {
  std::string last_error;
  std::string json;
};

// A callback has its own, so that its calls spoil no result of the call that it runs in.
ThreadTexts& texts() {
  thread_local std::array<ThreadTexts, 2> both;
  return both[ReleaseCallbacks::running() ? 1 : 0];
}

}  // namespace

static_assert(FDL_ERROR_INTERNAL == static_cast<int>(Status::kInternal));
static_assert(FDL_CANCELLED == static_cast<int>(Status::kCancelled));
static_assert(FDL_FLOAT64 == static_cast<int>(DType::kFloat64));
static_assert(FDL_DEVICE_GPU == static_cast<int>(Device::kGpu));
static_assert(FDL_MAX_NDIM == kMaxRank && FDL_MAX_BATCH_SIZE == kMaxBatchSize);

fdl_status leave(const Error* error) noexcept {
  try {
    if (error != nullptr) texts().last_error = error->what();
    ReleaseCallbacks::instance().run_due();
  } catch (...) {
    texts().last_error.clear();
  }
  return error != nullptr ? static_cast<fdl_status>(error->status()) : FDL_OK;
}

const char* keep_json(std::string json) { return (texts().json = std::move(json)).c_str(); }

Device to_device(fdl_device device) {
  require(device >= FDL_DEVICE_AUTO && device <= FDL_DEVICE_GPU, "'device' is ", device,
          ", expected FDL_DEVICE_AUTO, FDL_DEVICE_CPU or FDL_DEVICE_GPU");
  return static_cast<Device>(device);
}

}  // namespace feedline::capi

const char* fdl_last_error() { return feedline::capi::texts().last_error.c_str(); }
