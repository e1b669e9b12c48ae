#include "io/remote/disk_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <optional>
#include <thread>

#include "base/error.h"
#include "base/fingerprint.h"
#include "io/io_threads.h"
#include "io/paths.h"

namespace feedline::remote {
namespace {

// A part of a block is checked without reading the rest.
constexpr int64_t kPieceBytes = 64 << 10;
constexpr int64_t kDiskBlockBytes = 4096;
constexpr int kMostMillisecondsForLock = 500;

// A file begins with it, in the machine's byte order.
struct Header {
  struct Identity {
    uint64_t object = 0;  // Another hash than the one in the file's name.
    int64_t size = 0;
    uint64_t tag = 0;
    bool operator==(const Identity&) const = default;
  };

  Identity identity;
  std::array<uint32_t, DiskCache::kBlockBytes / kPieceBytes> checksums = {};
};

uint32_t checksum_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

Header::Identity identity_of(const DiskCache::Block& block, const FileVersion& version) {
  return {(uint64_t{1} << 32) + checksum_of(block.object), version.size, version.tag};
}

int64_t on_disk(int64_t bytes) {
  return (bytes + kDiskBlockBytes - 1) / kDiskBlockBytes * kDiskBlockBytes;
}

class Descriptor {
 public:
  // The objects may be private, so the files are the user's alone.
  Descriptor(const std::string& path, int flags)
      : number_(open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, 0600)) {}
  ~Descriptor() {
    if (is_locked_) flock(number_, LOCK_UN);  // A forked child may have a copy of it.
    if (number_ >= 0) close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  bool read(int64_t offset, void* to, int64_t count) const {
    return pread(number_, to, count, offset) == count;
  }

  bool write(int64_t offset, const void* from, int64_t count) const {
    errno = ENOSPC;  // A short write sets none.
    return pwrite(number_, from, count, offset) == count;
  }

  // False with errno EWOULDBLOCK if another holds the lock for long.
  bool lock() {
    for (int waited = 0; flock(number_, LOCK_EX | LOCK_NB) != 0; ++waited) {
      if (errno != EWOULDBLOCK || waited == kMostMillisecondsForLock) return false;
      check_not_abandoned();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return is_locked_ = true;
  }

 private:
  int number_;
  bool is_locked_ = false;
};

void check(bool succeeded, const std::string& folder) {
  if (succeeded) return;
  const std::error_code cause(errno, std::generic_category());
  fail(Status::kIo, "cannot write to the disk cache '", folder, "': ", cause.message());
}

}  // namespace

// The blocks have a folder of their own, so that making room removes nobody else's files.
DiskCache::DiskCache(const std::string& folder, int64_t most_bytes)
    : folder_(path_in(folder, "feedline-blocks-1")), most_bytes_(most_bytes) {
  std::error_code cause;
  std::filesystem::create_directories(folder, cause);
  errno = cause.value();
  check(!cause && (mkdir(folder_.c_str(), 0700) == 0 || errno == EEXIST), folder);
  check(access(folder_.c_str(), W_OK) == 0, folder_);
}

std::string DiskCache::path_of(const Block& block) const {
  Fingerprint hash;
  hash.add(block.object);
  std::array<char, 16> digits = {};
  const std::string name(digits.data(),
                         std::to_chars(digits.begin(), digits.end(), hash.value(), 16).ptr);
  const uint64_t shelf = ((hash.value() >> 32) + block.number) % 256;
  return folder_ + '/' + std::to_string(shelf) + '/' + name + '-' + std::to_string(block.number);
}

bool DiskCache::has(const Block& block) const { return access(path_of(block).c_str(), F_OK) == 0; }

bool DiskCache::has(const Block& block, const FileVersion& version) const {
  const Descriptor file(path_of(block), O_RDONLY);
  Header header;
  return file && file.read(0, &header, sizeof header) &&
         header.identity == identity_of(block, version);
}

bool DiskCache::read(const Block& block, const FileVersion& version, int64_t offset,
                     std::span<char> to) const {
  const std::string path = path_of(block);
  const Descriptor file(path, O_RDONLY);
  Header header;
  if (!file || !file.read(0, &header, sizeof header)) return false;
  if (header.identity != identity_of(block, version)) return false;
  const int64_t size = std::min(kBlockBytes, version.size - block.number * kBlockBytes);
  const int64_t end = offset + std::ssize(to);
  std::string spare;  // For a piece of which only a part is wanted.
  for (int64_t start = offset / kPieceBytes * kPieceBytes; start < end; start += kPieceBytes) {
    const int64_t count = std::min(kPieceBytes, size - start);
    const bool is_part = start < offset || start + count > end;
    if (is_part) spare.resize(count);
    char* piece = is_part ? spare.data() : to.data() + (start - offset);
    if (!file.read(int64_t{sizeof header} + start, piece, count) ||
        checksum_of(std::string_view(piece, count)) != header.checksums[start / kPieceBytes]) {
      unlink(path.c_str());
      return false;
    }
    if (!is_part) continue;
    const int64_t from = std::max(start, offset);
    std::memcpy(to.data() + (from - offset), piece + (from - start),
                std::min(start + count, end) - from);
  }
  futimens(file.get(), nullptr);
  return true;
}

// The ledger holds a number that is never less than the size of all the blocks. It grows before a
// block does, and is set right whenever it reaches the bound.
void DiskCache::write(const Block& block, const FileVersion& version,
                      std::string_view bytes) const {
  if (has(block, version)) return;
  Header header = {identity_of(block, version)};
  for (size_t start = 0; start < bytes.size(); start += kPieceBytes) {
    header.checksums[start / kPieceBytes] = checksum_of(bytes.substr(start, kPieceBytes));
  }
  const std::string path = path_of(block);
  const int64_t size = int64_t{sizeof header} + std::ssize(bytes);
  std::optional<Descriptor> file;
  {
    Descriptor ledger(folder_ + "/ledger", O_RDWR | O_CREAT);
    check(bool(ledger), folder_);
    if (!ledger.lock()) return check(errno == EWOULDBLOCK, folder_);
    int64_t total = 0;
    const int64_t room = most_bytes_ - kDiskBlockBytes - on_disk(size);
    if (!ledger.read(0, &total, sizeof total) || total < 0 || total > room) {
      total = shrink_to(room - room / 10);
    }
    total += on_disk(size);
    check(ledger.write(0, &total, sizeof total), folder_);
    if (unlink(path.c_str()) != 0) mkdir(folder_of(path).c_str(), 0700);
    file.emplace(path, O_WRONLY | O_CREAT | O_EXCL);
    check(*file && ftruncate(file->get(), size) == 0, folder_);
  }
  check(file->write(sizeof header, bytes.data(), std::ssize(bytes)), folder_);
  check(file->write(0, &header, sizeof header), folder_);
}

// Returns the size of the blocks that are left.
int64_t DiskCache::shrink_to(int64_t most_bytes) const {
  struct Found {
    std::pair<int64_t, int64_t> used;
    int64_t bytes;
    std::string name;
  };
  std::vector<Found> blocks;
  int64_t total = 0;
  const std::shared_ptr<const FileSystem> files = local_file_system();
  for (const FolderEntry& shelf : files->list(folder_)) {
    if (shelf.name == "ledger") continue;
    for (const FolderEntry& entry : files->list(path_in(folder_, shelf.name))) {
      std::string name = path_in(shelf.name, entry.name);
      struct stat status = {};
      if (lstat(path_in(folder_, name).c_str(), &status) != 0) continue;
      blocks.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                        on_disk(status.st_size),
                        std::move(name)});
      total += blocks.back().bytes;
    }
  }
  std::ranges::sort(blocks, {}, &Found::used);
  for (const Found& block : blocks) {
    if (total <= most_bytes) break;
    check(unlink(path_in(folder_, block.name).c_str()) == 0 || errno == ENOENT, folder_);
    total -= block.bytes;
  }
  return total;
}

}  // namespace feedline::remote
