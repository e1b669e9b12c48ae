#include "base/error.h"

#include <new>
#include <system_error>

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
    const bool missing = error.code() == std::errc::no_such_file_or_directory;
    return {missing ? Status::kNotFound : Status::kIo, error.what()};
  } catch (const std::exception& error) {
    return {Status::kInternal, error.what()};
  } catch (...) {
    return {Status::kInternal, "unknown exception"};
  }
}

}  // namespace feedline
