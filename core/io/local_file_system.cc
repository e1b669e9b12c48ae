#include "ops/readers/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"

namespace feedline {
namespace {

[[noreturn]] void cannot_read(int cause) {
  fail_io({cause, std::generic_category()}, "cannot read the file");
}

int64_t size_from(const struct stat& status) {
  if (!S_ISREG(status.st_mode)) fail_bad_file("it is not a regular file");
  return status.st_size;
}

}  // namespace

InputFile::Descriptor::~Descriptor() {
  if (value >= 0) close(value);
}

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
InputFile::InputFile(const std::string& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status = {};
  if (descriptor() < 0 || fstat(descriptor(), &status) != 0) cannot_read(errno);
  size_ = size_from(status);
}

void InputFile::read(int64_t offset, void* to, int64_t count) const {
  for (int64_t done = 0; done < count;) {
    const ssize_t got =
        pread(descriptor(), static_cast<char*>(to) + done, count - done, offset + done);
    if (got < 0 && errno != EINTR) cannot_read(errno);
    if (got == 0) fail_bad_file("the file shrank while it was being read");
    if (got > 0) done += got;
  }
}

int64_t file_size(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) cannot_read(errno);
  return size_from(status);
}

}  // namespace feedline
