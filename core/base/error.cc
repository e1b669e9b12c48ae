#include "base/error.h"

#include <new>

namespace feedline {
namespace {

// Made beforehand, as copying an Error allocates nothing. It is never destroyed, for use at exit.
const Error& out_of_memory = *new Error(Status::kOutOfMemory, "out of host memory");

Error translate() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return out_of_memory;
  } catch (const std::length_error&) {
    return out_of_memory;
  } catch (const std::system_error& error) {
    return system_error_of(error.code(), error.what());
  } catch (const std::exception& error) {
    return {Status::kInternal, error.what()};
  } catch (...) {
    return {Status::kInternal, "unknown exception"};
  }
}

}  // namespace

Error system_error_of(std::error_code cause, const std::string& message) {
  using enum std::errc;
  if (cause == not_enough_memory) return {Status::kOutOfMemory, message};
  if (cause == no_such_file_or_directory) return {Status::kNotFound, message};
  for (const std::errc of_the_file :
       {permission_denied, operation_not_permitted, not_a_directory, is_a_directory,
        too_many_symbolic_link_levels, filename_too_long, no_such_device_or_address}) {
    if (cause == of_the_file) return {Status::kIo, message, Fault::kBadSample};
  }
  return {Status::kIo, message};
}

Error current_error() noexcept {
  try {
    return translate();
  } catch (...) {
    return out_of_memory;
  }
}

}  // namespace feedline
