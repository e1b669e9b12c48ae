// The blocking calls that one kind of storage provides. A Store makes them on its own threads.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace feedline {

// Enough about a file to tell that it has been written to or replaced.
struct FileVersion {
  int64_t size = 0;
  int64_t modified = 0;  // In nanoseconds since 1970. A copy may keep it.
  uint64_t tag = 0;      // It differs after any change, also one that leaves the content alone.

  bool operator==(const FileVersion&) const = default;
};

// An open file. Its errors give the cause, and leave naming the file to the caller.
class File {
 public:
  File() = default;
  virtual ~File() = default;
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  // As it is now. Fails unless this is a regular file.
  virtual FileVersion version() const = 0;

  // Fails unless there are that many bytes.
  virtual void read(int64_t offset, void* to, int64_t count) const = 0;

  // Reads all of a file that is thought to have this size. Returns the size that it has; if that
  // is another, `to` holds nothing of use.
  virtual int64_t read_whole(void* to, int64_t size) const {
    const int64_t found = version().size;
    if (found == size) read(0, to, size);
    return found;
  }
};

enum class PathKind : uint8_t {
  kMissing,  // Or out of reach, as behind a forbidden folder.
  kFile,
  kFolder,
  kOther,
};

struct FolderEntry {
  std::string name;
  std::optional<PathKind> kind;  // Empty for what may be a link: `kind_of` then tells.
};

struct StorageReport {
  int64_t requests = 0;
  int64_t bytes = 0;
  int64_t retries = 0;
  int64_t cache_hits = 0;
  int64_t cache_bytes = 0;
  std::vector<std::string> warnings;
};

// Any number of threads may use one. It waits out what passes by itself, calling
// `check_not_abandoned` meanwhile. An error has Fault::kBadSample only if its cause lies in the
// path or the file, and never for a failure of the machine or the network.
class FileSystem {
 public:
  FileSystem() = default;
  virtual ~FileSystem() = default;
  FileSystem(const FileSystem&) = delete;
  FileSystem& operator=(const FileSystem&) = delete;

  // In no particular order.
  virtual std::vector<FolderEntry> list(const std::string& folder) const = 0;

  // It follows links.
  virtual PathKind kind_of(const std::string& path) const = 0;

  // The one path that all the ways to a folder share.
  virtual std::string real_path(const std::string& folder) const = 0;

  // The size of a regular file, without opening it.
  virtual int64_t size_of(const std::string& path) const = 0;

  virtual std::unique_ptr<File> open(const std::string& path) const = 0;

  // The same for a file that will be read from end to end, and fits in memory. A remote one is
  // fetched at once, by one request.
  virtual std::unique_ptr<File> load(const std::string& path) const { return open(path); }

  // How many calls are best made at once, if they wait for a network. Otherwise 0.
  virtual int calls_at_once() const { return 0; }

  // What remote storage has done since the last call.
  virtual StorageReport take_report() const { return {}; }
};

// Whatever the operating system has mounted.
std::shared_ptr<const FileSystem> local_file_system();

}  // namespace feedline
