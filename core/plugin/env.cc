#include "plugin/env.h"

#include "plugin/services.h"

namespace feedline::plugin {

Env::Env(Parts parts)
    : fdl_env{.struct_size = sizeof(fdl_env),
              .services = &kServices,
              .user_data = parts.user_data,
              .device = FDL_DEVICE_CPU,
              .device_id = -1,
              .stream = FDL_STREAM_NONE},
      parts_(std::move(parts)) {}

void Env::note_failure(const Error& error) noexcept {
  if (!failure_) failure_ = error;
}

const Arguments& Env::arguments() const {
  require_of_plugin(parts_.arguments != nullptr, "there are no arguments in ", parts_.function);
  return *parts_.arguments;
}

Definitions& Env::definitions() const {
  require_of_plugin(parts_.definitions != nullptr,
                    "operators are added in the init function, not in ", parts_.function);
  return *parts_.definitions;
}

BatchEnv& Env::batch() { fail(Status::kUserCode, "there is no batch in ", parts_.function); }

Error Env::escaped_exception() noexcept {
  Error error = current_error();
  try {
    if (error.status() == Status::kOutOfMemory) return error;
    return {Status::kUserCode, cat("the plug-in let out a C++ exception: ", error.what())};
  } catch (...) {
    return current_error();
  }
}

}  // namespace feedline::plugin
