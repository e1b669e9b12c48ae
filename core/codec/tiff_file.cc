#include "codec/tiff_file.h"

#include <algorithm>
#include <cstdio>
#include <new>

namespace feedline::tiff {

File::File(FileBytes bytes, int64_t pixel_bytes) : bytes_(bytes) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  // A handler that returns 1 keeps the process-wide ones, which print, from being called.
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(),
                                      (64 << 20) + 16 * (std::ssize(bytes) + pixel_bytes));
  const auto on_write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
  const auto on_close = [](thandle_t) { return 0; };
  const auto on_size = [](thandle_t self) -> toff_t {
    return static_cast<File*>(self)->bytes_.size();
  };
  const auto on_unmap = [](thandle_t, void*, toff_t) {};
  errno = 0;
  tiff_.reset(TIFFClientOpenExt("image", "r", this, on_read, on_write, on_seek, on_close, on_size,
                                on_map, on_unmap, options.get()));
  // libtiff leaves out a tag that it has no memory for, and carries on.
  if (ran_out_of_memory_) throw std::bad_alloc();
  check(tiff_ != nullptr);
}

void File::check(bool succeeded) const {
  if (succeeded) return;
  refuse("the file is truncated or damaged", message_[0] != '\0' ? ": " : "", message_.data());
}

tmsize_t File::on_read(thandle_t self, void* to, tmsize_t count) {
  File& file = *static_cast<File*>(self);
  const FileBytes rest = file.bytes_.subspan(std::min(file.position_, file.bytes_.size()));
  count = std::min(count, std::ssize(rest));
  std::copy_n(rest.begin(), count, static_cast<uint8_t*>(to));
  file.position_ += count;
  return count;
}

toff_t File::on_seek(thandle_t self, toff_t offset, int origin) {
  File& file = *static_cast<File*>(self);
  if (origin == SEEK_CUR) offset += file.position_;
  if (origin == SEEK_END) offset += file.bytes_.size();
  return file.position_ = offset;
}

// libtiff only reads what it has mapped.
int File::on_map(thandle_t self, void** start, toff_t* size) {
  const FileBytes bytes = static_cast<File*>(self)->bytes_;
  *start = const_cast<uint8_t*>(bytes.data());
  *size = bytes.size();
  return 1;
}

int File::on_warning(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* /*format*/,
                     va_list /*values*/) {
  if (errno == ENOMEM) static_cast<File*>(self)->ran_out_of_memory_ = true;
  return 1;
}

int File::on_error(TIFF* tiff, void* self, const char* module, const char* format, va_list values) {
  on_warning(tiff, self, module, format, values);
  auto& message = static_cast<File*>(self)->message_;
  vsnprintf(message.data(), message.size(), format, values);
  return 1;
}

}  // namespace feedline::tiff
