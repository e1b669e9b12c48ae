// Statuses, and the exception that carries one to the C boundary.
#pragma once

#include <cerrno>
#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>
#include <system_error>

namespace feedline {

// The values are those of fdl_status, where each is described.
enum class Status : int32_t {
  kEnd = 1,
  kNoData = 2,
  kQueueFull = 3,
  kTimeout = 4,
  kCancelled = 5,
  kStepDue = 6,
  kInterrupted = 7,
  kInvalidArgument = -1,
  kWrongType = -2,
  kInvalidHandle = -3,
  kNotFound = -4,
  kIo = -5,
  kBadData = -6,
  kOutOfMemory = -7,
  kNoGpu = -8,
  kCuda = -9,
  kContextLost = -10,
  kInternal = -11,
  kUserCode = -12,
};

// Streams its arguments into one string.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::ostringstream text;
  text.exceptions(std::ios::badbit);  // Or running out of memory would cut the text short.
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

// The items of a range with a separator between them.
template <class Range>
std::string join(const Range& items, const char* separator = ", ") {
  std::string text;
  const char* before = "";
  for (const auto& item : items) {
    text += cat(before, item);
    before = separator;
  }
  return text;
}

// Whose fault an error is. That decides whether a sample which it befalls may be skipped.
enum class Fault : uint8_t {
  kOther,      // The program's or the machine's. Sound samples would fail too, so none is skipped.
  kBadSample,  // Its file is missing, forbidden or damaged.
  kUnfitSample,  // It is sound, but its shape does not suit an operator.
};

class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message, Fault fault)
      : runtime_error(message), status_(status), fault_(fault) {}
  Error(Status status, const std::string& message)
      : Error(status, message,
              status == Status::kBadData || status == Status::kNotFound ? Fault::kBadSample
                                                                        : Fault::kOther) {}

  Status status() const { return status_; }
  Fault fault() const { return fault_; }

  // The same error, saying where it happened.
  Error within(const std::string& place) const { return {status_, place + ": " + what(), fault_}; }

 private:
  Status status_;
  Fault fault_;
};

template <class... Parts>
[[noreturn]] void fail(Status status, const Parts&... parts) {
  throw Error(status, cat(parts...));
}

// Fails with kIo, for a cause that lies in this one file.
template <class... Parts>
[[noreturn]] void fail_bad_file(const Parts&... parts) {
  throw Error(Status::kIo, cat(parts...), Fault::kBadSample);
}

// The error of a failed system call. Only a cause that lies in the path or the file is the
// sample's.
Error system_error_of(std::error_code cause, const std::string& message);

// Fails as a system call did: the parts, then the system's words for the cause.
template <class... Parts>
[[noreturn]] void fail_io(std::error_code cause, const Parts&... parts) {
  throw system_error_of(cause, cat(parts..., ": ", cause.message()));
}

// Fails with kInvalidArgument unless the condition holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) fail(Status::kInvalidArgument, parts...);
}

// The same for a condition on one sample's shape, such as that an image is as large as its crop.
template <class... Parts>
void require_fit(bool condition, const Parts&... parts) {
  if (!condition) throw Error(Status::kInvalidArgument, cat(parts...), Fault::kUnfitSample);
}

// The exception being handled, whatever its type, as an Error. Call it from a catch block.
Error current_error() noexcept;

// C libraries report a failed allocation as they do a damaged file, which must not get a good file
// skipped. malloc's errno tells the two apart.
template <class Task>
decltype(auto) detecting_out_of_memory(const Task& task) {
  errno = 0;
  try {
    return task();
  } catch (const Error& error) {
    if (errno == ENOMEM && error.status() != Status::kOutOfMemory) throw std::bad_alloc();
    throw;
  }
}

}  // namespace feedline
