#include "io/memory_file.h"

#include <cstring>

#include "base/error.h"
#include "base/urls.h"

namespace feedline {
namespace {

class MemoryFile final : public File {
 public:
  MemoryFile(std::string bytes, FileVersion version) : bytes_(std::move(bytes)), version_(version) {
    version_.size = std::ssize(bytes_);
  }

  FileVersion version() const override { return version_; }

  void read(int64_t offset, void* to, int64_t count) const override {
    if (count == 0) return;
    if (offset > version_.size - count) fail_bad_file("the file ends before byte ", offset + count);
    std::memcpy(to, bytes_.data() + offset, count);
  }

 private:
  std::string bytes_;
  FileVersion version_;
};

}  // namespace

std::unique_ptr<File> file_in_memory(std::string bytes, FileVersion version) {
  return std::make_unique<MemoryFile>(std::move(bytes), version);
}

std::unique_ptr<File> read_into_memory(const FileSystem& files, const std::string& path) {
  std::unique_ptr<File> file = files.load(path);
  if (is_url(path)) return file;
  const FileVersion version = file->version();
  std::string bytes(version.size, '\0');
  file->read(0, bytes.data(), version.size);
  return file_in_memory(std::move(bytes), version);
}

}  // namespace feedline
