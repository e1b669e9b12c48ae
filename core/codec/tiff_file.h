// A TIFF file in memory, open in libtiff, whose errors become exceptions and never reach stderr.
#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <memory>

#include "base/error.h"
#include "codec/image_header.h"

namespace feedline::tiff {

template <class... Parts>
[[noreturn]] void refuse(const Parts&... cause) {
  fail(Status::kBadData, "cannot decode the TIFF: ", cause...);
}

class File {
 public:
  // libtiff may allocate in proportion to the file, and to the `pixel_bytes` it is to decode.
  File(FileBytes bytes, int64_t pixel_bytes);
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  TIFF* get() const { return tiff_.get(); }

  // `Type` must be the one that libtiff has for the tag.
  template <class Type>
  Type field(uint32_t tag, Type absent = 0) const {
    TIFFGetField(get(), tag, &absent);
    return absent;
  }

  // Fails with libtiff's last error unless a call has succeeded.
  void check(bool succeeded) const;

 private:
  static tmsize_t on_read(thandle_t self, void* to, tmsize_t count);
  static toff_t on_seek(thandle_t self, toff_t offset, int origin);
  static int on_map(thandle_t self, void** start, toff_t* size);
  static int on_warning(TIFF*, void* self, const char* module, const char* format, va_list values);
  static int on_error(TIFF*, void* self, const char* module, const char* format, va_list values);

  FileBytes bytes_;
  uint64_t position_ = 0;
  bool ran_out_of_memory_ = false;
  std::array<char, 256> message_{};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace feedline::tiff
