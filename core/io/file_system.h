// Reading parts of a file by their offset.
#pragma once

#include <cstdint>
#include <string>

namespace feedline {

// What a system call on a path costs, in the pool's unit of bytes touched.
constexpr int64_t kSystemCallCost = 8 << 10;

// An open regular file. Its errors give the cause, and leave naming the file to the caller.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  int descriptor() const { return descriptor_.value; }
  int64_t size() const { return size_; }

  // Fails unless there are that many bytes.
  void read(int64_t offset, void* to, int64_t count) const;

 private:
  struct Descriptor {
    explicit Descriptor(int value) : value(value) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();

    int value;
  };

  Descriptor descriptor_;
  int64_t size_ = 0;
};

// The size of a regular file, without opening it.
int64_t file_size(const std::string& path);

}  // namespace feedline
