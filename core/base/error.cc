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
    return {status_of(error.code()), error.what()};
  } catch (const std::exception& error) {
    return {Status::kInternal, error.what()};
  } catch (...) {
    return {Status::kInternal, "unknown exception"};
  }
}

}  // namespace

Error current_error() noexcept {
  try {
    return translate();
  } catch (...) {
    return out_of_memory;
  }
}

}  // namespace feedline
