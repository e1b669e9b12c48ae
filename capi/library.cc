#include "boundary.h"
#include "device/cuda.h"
#include "graph/schemas_json.h"

using namespace feedline;
using namespace feedline::capi;

const char* fdl_version() { return FEEDLINE_VERSION; }

int32_t fdl_abi_version() { return FDL_ABI_VERSION; }

int32_t fdl_gpu_count() { return gpu_count(); }

fdl_status fdl_schemas(const char** json) {
  return guarded([&] { result(json, "json") = keep_text(schemas_to_json()); });
}
