// The FileSystem of the operating system's own paths.
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <thread>

#include "base/error.h"
#include "base/fingerprint.h"
#include "io/file_system.h"
#include "io/io_threads.h"

namespace feedline {
namespace {

// By default Linux takes a lease away 45 seconds after someone else has asked for the file.
constexpr std::chrono::seconds kLongestBusy{120};

// Repeats a system call, which says whether it succeeded, while a signal interrupts it or the file
// is busy, as under another process's write lease. Returns the cause of its failure, if any.
template <class Call>
std::error_code patiently(const Call& call) {
  for (std::chrono::milliseconds waited{0};;) {
    check_not_abandoned();
    if (call()) return {};
    const int cause = errno;
    if (cause == EINTR) continue;
    if (cause != EAGAIN || waited >= kLongestBusy) return {cause, std::generic_category()};
    std::this_thread::sleep_for(kCancelPollInterval);
    waited += kCancelPollInterval;
  }
}

template <class Call>
void call_on_file(const Call& call) {
  if (const std::error_code cause = patiently(call)) fail_io(cause, "cannot read the file");
}

template <class Call>
void call_on_folder(const std::string& folder, const Call& call) {
  if (const std::error_code cause = patiently(call)) {
    fail_io(cause, "cannot list the folder '", folder, "'");
  }
}

int64_t in_nanoseconds(timespec time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

FileVersion version_from(const struct stat& status) {
  if (!S_ISREG(status.st_mode)) fail_bad_file("it is not a regular file");
  Fingerprint tag;
  tag.add(static_cast<int64_t>(status.st_ino));
  tag.add(in_nanoseconds(status.st_ctim));
  return {status.st_size, in_nanoseconds(status.st_mtim), tag.value()};
}

std::optional<PathKind> kind_from(const dirent& entry) {
  if (entry.d_type == DT_LNK || entry.d_type == DT_UNKNOWN) return std::nullopt;
  if (entry.d_type == DT_DIR) return PathKind::kFolder;
  return entry.d_type == DT_REG ? PathKind::kFile : PathKind::kOther;
}

class LocalFile final : public File {
 public:
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  explicit LocalFile(const std::string& path) {
    call_on_file([&] {
      descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
      return descriptor_ >= 0;
    });
  }
  ~LocalFile() override { close(descriptor_); }

  FileVersion version() const override {
    struct stat status = {};
    call_on_file([&] { return fstat(descriptor_, &status) == 0; });
    return version_from(status);
  }

  void read(int64_t offset, void* to, int64_t count) const override {
    for (int64_t done = 0; done < count;) {
      ssize_t got = 0;
      call_on_file([&] {
        got = pread(descriptor_, static_cast<char*>(to) + done, count - done, offset + done);
        return got >= 0;
      });
      if (got == 0) fail_bad_file("the file shrank while it was being read");
      done += got;
    }
  }

  // One call tells the size too, by asking for a byte more. A read that the system cuts short ends
  // at a page, so such a size proves nothing.
  int64_t read_whole(void* to, int64_t size) const override {
    constexpr int64_t kPage = 4096;
    char beyond = 0;
    const std::array<iovec, 2> parts = {{{to, static_cast<size_t>(size)}, {&beyond, 1}}};
    if (size % kPage == 0) return File::read_whole(to, size);
    ssize_t got = 0;
    const std::error_code cause = patiently([&] {
      got = preadv(descriptor_, parts.data(), 2, 0);
      return got >= 0;
    });
    if (!cause) return got == size ? size : File::read_whole(to, size);
    version();  // It has the better words for what is no regular file.
    fail_io(cause, "cannot read the file");
  }

 private:
  int descriptor_ = -1;
};

class LocalFileSystem final : public FileSystem {
 public:
  // Not by fs::directory_iterator, which ends the process if it runs out of memory.
  std::vector<FolderEntry> list(const std::string& folder) const override {
    std::unique_ptr<DIR, int (*)(DIR*)> stream(nullptr, closedir);
    call_on_folder(folder, [&] {
      stream.reset(opendir(folder.c_str()));
      return stream != nullptr;
    });
    std::vector<FolderEntry> entries;
    while (true) {
      const dirent* entry = nullptr;
      call_on_folder(folder, [&] {
        errno = 0;
        entry = readdir(stream.get());
        return entry != nullptr || errno == 0;
      });
      if (entry == nullptr) return entries;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") entries.push_back({std::string(name), kind_from(*entry)});
    }
  }

  PathKind kind_of(const std::string& path) const override {
    struct stat status = {};
    if (const auto cause = patiently([&] { return stat(path.c_str(), &status) == 0; })) {
      if (system_error_of(cause, "").fault() == Fault::kBadSample) return PathKind::kMissing;
      // Some file systems refuse the very letters of a name, so no file has it.
      if (cause.value() == EINVAL || cause.value() == EILSEQ) return PathKind::kMissing;
      fail_io(cause, "cannot look up '", path, "'");
    }
    if (S_ISDIR(status.st_mode)) return PathKind::kFolder;
    return S_ISREG(status.st_mode) ? PathKind::kFile : PathKind::kOther;
  }

  std::string real_path(const std::string& folder) const override {
    std::array<char, PATH_MAX> real = {};
    call_on_folder(folder, [&] { return realpath(folder.c_str(), real.data()) != nullptr; });
    return real.data();
  }

  int64_t size_of(const std::string& path) const override {
    struct stat status = {};
    call_on_file([&] { return stat(path.c_str(), &status) == 0; });
    return version_from(status).size;
  }

  std::unique_ptr<File> open(const std::string& path) const override {
    return std::make_unique<LocalFile>(path);
  }
};

}  // namespace

std::shared_ptr<const FileSystem> local_file_system() {
  return std::make_shared<LocalFileSystem>();
}

}  // namespace feedline
