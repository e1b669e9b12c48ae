#include "base/error.h"

#include <new>

namespace feedline {

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Status::kOutOfMemory, "out of host memory"};
  } catch (const std::length_error&) {
    return {Status::kOutOfMemory, "out of host memory"};
  } catch (const std::system_error& error) {
    return {status_of(error.code()), error.what()};
  } catch (const std::exception& error) {
    return {Status::kInternal, error.what()};
  } catch (...) {
    return {Status::kInternal, "unknown exception"};
  }
}

}  // namespace feedline
