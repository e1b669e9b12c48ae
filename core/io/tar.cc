#include "io/tar.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <clocale>
#include <exception>
#include <new>
#include <utility>

#include "base/error.h"
#include "base/host_device.h"

namespace feedline {
namespace {

constexpr int64_t kTarBlock = 512;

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

}  // namespace

// Each call may come from another thread.
class TarReader::Archive {
 public:
  explicit Archive(ByteStream& stream) : stream_(stream), start_(stream.position()) {
    if (!archive_ || archive_read_support_format_tar(archive_.get()) != ARCHIVE_OK) {
      throw std::bad_alloc();
    }
    // Otherwise all but the first of several archives joined by `cat` would be lost unnoticed.
    archive_read_set_format_option(archive_.get(), "tar", "read_concatenated_archives", "1");
    if (archive_read_open2(archive_.get(), this, nullptr, read, skip, nullptr) != ARCHIVE_OK) {
      throw_if_not_the_archives_fault();
      fail(Status::kBadData, "it is not a tar archive, plain or gzipped (", cause(),
           "); decompress it first if it is compressed in another way");
    }
  }

  // Null at the end. Its names are to be taken in the C locale.
  archive_entry* next() {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    check(status);
    return status == ARCHIVE_EOF ? nullptr : entry;
  }

  // Empty at the member's end.
  std::string_view more_content() {
    const void* data = nullptr;
    size_t size = 0;
    la_int64_t offset = 0;
    const int status = archive_read_data_block(archive_.get(), &data, &size, &offset);
    check(status);
    return {static_cast<const char*>(data), status == ARCHIVE_EOF ? 0 : size};
  }

  int64_t position() const { return start_ + archive_filter_bytes(archive_.get(), 0); }
  int64_t header_offset() const { return start_ + archive_read_header_position(archive_.get()); }

 private:
  static la_ssize_t read(archive* /*archive*/, void* opaque, const void** data) {
    Archive& self = *static_cast<Archive*>(opaque);
    return self.guarded([&] {
      const std::string_view bytes = self.stream_.take();
      *data = bytes.data();
      return std::ssize(bytes);
    });
  }

  static la_int64_t skip(archive* /*archive*/, void* opaque, la_int64_t wanted) {
    Archive& self = *static_cast<Archive*>(opaque);
    const auto skip_some = [&] { return self.stream_.skip(std::max<int64_t>(wanted, 0)); };
    // libarchive would ask again for ever after an error. After 0 it reads, which then fails.
    return std::max<int64_t>(self.guarded(skip_some), 0);
  }

  // An exception must not pass through libarchive's C code.
  template <class Call>
  int64_t guarded(const Call& call) {
    try {
      if (!read_failure_) return call();
    } catch (...) {
      read_failure_ = std::current_exception();
    }
    return ARCHIVE_FATAL;
  }

  void check(int status) const {
    if (status != ARCHIVE_OK || read_failure_) throw_if_not_the_archives_fault();
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN && status != ARCHIVE_EOF) {
      fail(Status::kBadData, "the archive is damaged or truncated near byte ", position(), " (",
           cause(), ")");
    }
  }

  void throw_if_not_the_archives_fault() const {
    if (read_failure_) std::rethrow_exception(read_failure_);
    if (archive_errno(archive_.get()) == ENOMEM) throw std::bad_alloc();
  }

  const char* cause() const {
    const char* text = archive_error_string(archive_.get());
    return text != nullptr ? text : "no cause given";
  }

  ByteStream& stream_;
  int64_t start_;
  std::exception_ptr read_failure_;
  std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(),
                                                                  archive_read_free};
};

TarReader::TarReader(ByteStream& stream) : stream_(stream) {
  if (stream.version().size == 0) fail(Status::kBadData, "the file is empty");
  if (stream.looks_like_gzip()) stream.start_inflating();
  const PlainLocale locale;
  archive_ = std::make_unique<Archive>(stream);
}

TarReader::~TarReader() = default;

std::optional<TarMember> TarReader::next() {
  const PlainLocale locale;
  while (archive_entry* entry = archive_->next()) {
    latest_ = {archive_->position()};
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr) continue;
    if (const char* link = archive_entry_hardlink(entry)) return TarMember{name, {}, link};
    if (archive_entry_filetype(entry) == AE_IFLNK) return TarMember{name};
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    if (archive_entry_sparse_count(entry) != 0) {
      fail(Status::kBadData, "the member '", name,
           "' is sparse; make the archive without --sparse");
    }
    const int64_t size = archive_entry_size(entry);
    if (size < 0 || size > INT64_MAX / 2 ||
        !stream_.may_have(latest_.offset + size - stream_.position())) {
      fail(Status::kBadData, "the archive is truncated within '", name, "'");
    }
    latest_.size = size;
    return TarMember{name, latest_};
  }
  return std::nullopt;
}

int64_t TarReader::header_offset() const { return archive_->header_offset(); }

void TarReader::move_to(int64_t header_offset) {
  const PlainLocale locale;
  archive_.reset();
  stream_.move_to(header_offset);
  archive_ = std::make_unique<Archive>(stream_);
}

SharedBytes TarReader::content(bool may_share) {
  if (latest_.size > kMostStreamedBytes) {
    fail(Status::kBadData, "a member has ", latest_.size, " bytes, but a streamed one may have ",
         kMostStreamedBytes);
  }
  if (latest_.size == 0) return {};
  const auto next_piece = [&] {
    const std::string_view some = archive_->more_content();
    if (some.empty()) fail(Status::kBadData, "the archive is truncated within a member");
    return some;
  };
  std::string_view first = next_piece();
  if (may_share && std::ssize(first) == latest_.size) {
    if (SharedBytes shared = stream_.share(first); shared.memory) return shared;
  }
  return packer_.collect(latest_.size, [&](int64_t /*lacking*/) {
    return first.empty() ? next_piece() : std::exchange(first, {});
  });
}

bool TarReader::lacks_end() const {
  return stream_.position() - latest_.offset - round_up(latest_.size, kTarBlock) < kTarBlock;
}

}  // namespace feedline
