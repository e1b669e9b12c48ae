#include "base/cancel.h"
#include "base/process.h"
#include "base/warnings.h"
#include "boundary.h"
#include "device/cuda.h"
#include "graph/schemas_json.h"
#include "plugin/loader.h"

using namespace feedline;
using namespace feedline::capi;

const char* fdl_version() { return FEEDLINE_VERSION; }

int32_t fdl_abi_version() { return FDL_ABI_VERSION; }

const char* fdl_next_warning() {
  auto* warnings = per_process_if_made<Warnings>();
  return warnings != nullptr ? warnings->take_next() : nullptr;
}

void fdl_set_interrupt_check(fdl_interrupt_fn check, void* check_context) {
  set_interrupt_check(check, check_context);
}

int32_t fdl_gpu_count() { return gpu_count(); }

fdl_status fdl_schemas(const char** json) {
  return guarded([&] { result(json, "json") = keep_text(schemas_to_json()); });
}

fdl_status fdl_load_plugin(const char* path, const char** json) {
  return guarded([&] {
    if (json != nullptr) *json = nullptr;
    std::string schemas = plugin::load(not_null(path, "path"));
    if (json != nullptr) *json = keep_text(std::move(schemas));
  });
}
