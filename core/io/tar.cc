#include "io/tar.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <exception>
#include <memory>
#include <new>
#include <string>
#include <unordered_map>

#include "base/error.h"
#include "base/host_device.h"

namespace feedline {
namespace {

constexpr int64_t kTarBlock = 512;
constexpr int64_t kReadSize = 4096;

// libarchive recodes PAX names for the thread's locale. In the C locale it leaves their bytes.
class PlainLocale {
 public:
  PlainLocale() : plain_(newlocale(LC_ALL_MASK, "C", nullptr)), before_(uselocale(plain_)) {
    if (plain_ == nullptr) throw std::bad_alloc();
  }
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale() {
    uselocale(before_);
    freelocale(plain_);
  }

 private:
  locale_t plain_;
  locale_t before_;
};

class Reader {
 public:
  Reader(const File& file, int64_t size) : file_(file), size_(size) {
    if (!archive_ || archive_read_support_format_tar(archive_.get()) != ARCHIVE_OK) {
      throw std::bad_alloc();
    }
    // Otherwise all but the first of several archives joined by `cat` would be lost unnoticed.
    archive_read_set_format_option(archive_.get(), "tar", "read_concatenated_archives", "1");
    if (archive_read_open2(archive_.get(), this, nullptr, read, skip, nullptr) != ARCHIVE_OK) {
      throw_if_not_the_archives_fault();
      fail(Status::kBadData, "it is not a plain tar archive (", cause(),
           "); decompress a compressed one first, as members are read by their offset");
    }
  }

  // Null at the end.
  archive_entry* next() {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status != ARCHIVE_OK || read_failure_) throw_if_not_the_archives_fault();
    if (status == ARCHIVE_EOF) return nullptr;
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
      fail(Status::kBadData, "the archive is damaged or truncated near byte ", position(), " (",
           cause(), ")");
    }
    return entry;
  }

  int64_t position() const { return archive_filter_bytes(archive_.get(), 0); }

 private:
  static la_ssize_t read(archive* /*archive*/, void* reader, const void** data) {
    Reader& self = *static_cast<Reader*>(reader);
    const int64_t count = std::min(kReadSize, self.size_ - self.offset_);
    try {
      self.file_.read(self.offset_, self.buffer_.data(), count);
    } catch (...) {
      self.read_failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
    self.offset_ += count;
    *data = self.buffer_.data();
    return count;
  }

  static la_int64_t skip(archive* /*archive*/, void* reader, la_int64_t wanted) {
    Reader& self = *static_cast<Reader*>(reader);
    const int64_t count = std::clamp<int64_t>(wanted, 0, self.size_ - self.offset_);
    self.offset_ += count;
    return count;
  }

  void throw_if_not_the_archives_fault() const {
    if (read_failure_) std::rethrow_exception(read_failure_);
    if (archive_errno(archive_.get()) == ENOMEM) throw std::bad_alloc();
  }

  const char* cause() const {
    const char* text = archive_error_string(archive_.get());
    return text != nullptr ? text : "no cause given";
  }

  const File& file_;
  int64_t size_;
  int64_t offset_ = 0;
  std::array<char, kReadSize> buffer_ = {};
  std::exception_ptr read_failure_;  // It must not pass through libarchive's C code.
  PlainLocale locale_;
  std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(),
                                                                  archive_read_free};
};

}  // namespace

void for_each_tar_member(const File& file, int64_t file_size,
                         const std::function<void(std::string_view, Extent)>& visit) {
  if (file_size == 0) fail(Status::kBadData, "the file is empty");
  Reader reader(file, file_size);
  std::unordered_map<std::string, Extent> link_targets;
  int64_t end = 0;
  while (archive_entry* entry = reader.next()) {
    end = reader.position();
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr) continue;
    if (const char* link = archive_entry_hardlink(entry)) {
      const auto target = link_targets.find(link);
      visit(name, target != link_targets.end() ? target->second : Extent());
      continue;
    }
    if (archive_entry_filetype(entry) == AE_IFLNK) visit(name, Extent());
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    if (archive_entry_sparse_count(entry) != 0) {
      fail(Status::kBadData, "the member '", name,
           "' is sparse; make the archive without --sparse");
    }
    const Extent extent = {end, archive_entry_size(entry)};
    if (extent.size < 0 || extent.size > file_size - extent.offset) {
      fail(Status::kBadData, "the archive is truncated within '", name, "'");
    }
    end += round_up(extent.size, kTarBlock);
    link_targets[name] = extent;
    visit(name, extent);
  }
  if (file_size - end < kTarBlock) {
    fail(Status::kBadData, "the archive is truncated: the zeros that end one are missing");
  }
}

}  // namespace feedline
