// Owns one pass of libjpeg-turbo over a file, and turns its errors into exceptions.
#pragma once

#include <csetjmp>
#include <cstdint>
#include <cstdio>
#include <span>

// jpeglib.h needs <cstdio> first.
#include <jpeglib.h>

#include "codec/image_header.h"
#include "data/rect.h"

namespace feedline::jpeg {

// Accepts and refuses what Pillow does: damaged data is only noted, while running
// out of data before the last row is an error.
class Decompressor {
 public:
  // Reads the headers, up to the first scan's data.
  explicit Decompressor(FileBytes file);

  const jpeg_decompress_struct& info() const { return state_.info; }
  size_t bytes_read() const { return file_.size() - source_.bytes_in_buffer; }
  ImageHeader header() const;

  bool is_lossless() const;

  // Writes a part of the image, as packed rows of gray, RGB or CMYK. The verdict is the whole's.
  void read_pixels(const Rect& part, std::span<uint8_t> pixels);

  // Writes the rows that come before the first error or the end of the data, and zeros after them.
  void read_until_error(std::span<uint8_t> pixels);

  // Whether libjpeg has carried on past damage that changes pixels.
  bool met_damage() const { return met_damage_; }

 private:
  struct State {
    State() = default;
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() { jpeg_destroy_decompress(&info); }

    jpeg_decompress_struct info{};
  };

  template <class Calls>
  void guarded(Calls calls);
  void invert_if_cmyk(std::span<uint8_t> pixels) const;
  [[noreturn]] void refuse_header_as_truncated() const;
  void read_all(std::span<uint8_t> pixels);
  void read_part(const Rect& part, std::span<uint8_t> pixels);
  bool smooths_blocks() const;
  bool scan_ends_image() const;
  [[noreturn]] static void on_error(j_common_ptr info);
  static void on_message(j_common_ptr info, int level);
  static boolean on_metadata(j_decompress_ptr info);

  FileBytes file_;
  FileBytes exif_;
  FileBytes xmp_;
  bool met_damage_ = false;
  jpeg_error_mgr errors_{};
  jpeg_source_mgr source_{};
  std::jmp_buf on_error_{};
  State state_;
};

}  // namespace feedline::jpeg
