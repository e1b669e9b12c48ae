#include "boundary.h"

#include "device/reclaimer.h"

namespace feedline::capi {
namespace {

std::string& last_error() {
  thread_local std::string message;
  return message;
}

}  // namespace

static_assert(FDL_ERROR_INTERNAL == static_cast<int>(Status::kInternal));
static_assert(FDL_CANCELLED == static_cast<int>(Status::kCancelled));
static_assert(FDL_FLOAT64 == static_cast<int>(DType::kFloat64));
static_assert(FDL_DEVICE_GPU == static_cast<int>(Device::kGpu));
static_assert(FDL_MAX_NDIM == kMaxRank && FDL_MAX_BATCH_SIZE == kMaxBatchSize);

fdl_status leave(const Error* error) noexcept {
  try {
    // First, because a callback may make calls that fail.
    Reclaimer::instance().run_callbacks();
    if (error != nullptr) last_error() = error->what();
  } catch (...) {
    last_error().clear();
  }
  return error != nullptr ? static_cast<fdl_status>(error->status()) : FDL_OK;
}

const char* keep_json(std::string json) {
  thread_local std::string kept;
  kept = std::move(json);
  return kept.c_str();
}

Device to_device(fdl_device device) {
  require(device >= FDL_DEVICE_AUTO && device <= FDL_DEVICE_GPU, "'device' is ", device,
          ", expected FDL_DEVICE_AUTO, FDL_DEVICE_CPU or FDL_DEVICE_GPU");
  return static_cast<Device>(device);
}

}  // namespace feedline::capi

const char* fdl_last_error() { return feedline::capi::last_error().c_str(); }
