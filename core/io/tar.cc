#include "ops/readers/tar.h"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <memory>
#include <new>
#include <string>
#include <unordered_map>

#include "base/error.h"
#include "base/host_device.h"

namespace feedline {
namespace {

constexpr int64_t kTarBlock = 512;
constexpr size_t kReadSize = 4096;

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
  explicit Reader(const InputFile& file) {
    if (!archive_ || archive_read_support_format_tar(archive_.get()) != ARCHIVE_OK) {
      throw std::bad_alloc();
    }
    // Otherwise all but the first of several archives joined by `cat` would be lost unnoticed.
    archive_read_set_format_option(archive_.get(), "tar", "read_concatenated_archives", "1");
    if (archive_read_open_fd(archive_.get(), file.descriptor(), kReadSize) != ARCHIVE_OK) {
      fail(Status::kBadData, "it is not a plain tar archive (", cause(),
           "); decompress a compressed one first, as members are read by their offset");
    }
  }

  // Null at the end.
  archive_entry* next() {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) return nullptr;
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
      fail(Status::kBadData, "the archive is damaged or truncated near byte ", position(), " (",
           cause(), ")");
    }
    return entry;
  }

  int64_t position() const { return archive_filter_bytes(archive_.get(), 0); }

 private:
  const char* cause() const {
    const char* text = archive_error_string(archive_.get());
    return text != nullptr ? text : "no cause given";
  }

  PlainLocale locale_;
  std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(),
                                                                  archive_read_free};
};

}  // namespace

void for_each_tar_member(const InputFile& file,
                         const std::function<void(std::string_view, Extent)>& visit) {
  if (file.size() == 0) fail(Status::kBadData, "the file is empty");
  Reader reader(file);
  std::unordered_map<std::string, Extent> link_targets;
  int64_t end = 0;
  while (archive_entry* entry = reader.next()) {
    end = reader.position();
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr) continue;
    if (const char* link = archive_entry_hardlink(entry)) {
      const auto target = link_targets.find(link);
      if (target != link_targets.end()) visit(name, target->second);
      continue;
    }
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    if (archive_entry_sparse_count(entry) != 0) {
      fail(Status::kBadData, "the member '", name,
           "' is sparse; make the archive without --sparse");
    }
    const Extent extent = {end, archive_entry_size(entry)};
    if (extent.size < 0 || extent.size > file.size() - extent.offset) {
      fail(Status::kBadData, "the archive is truncated within '", name, "'");
    }
    end += round_up(extent.size, kTarBlock);
    link_targets[name] = extent;
    visit(name, extent);
  }
  if (file.size() - end < kTarBlock) {
    fail(Status::kBadData, "the archive is truncated: the zeros that end one are missing");
  }
}

}  // namespace feedline
