#include "codec/jpeg/decompressor.h"

#include <jerror.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <string_view>

#include "base/error.h"
#include "codec/bytes.h"
#include "codec/jpeg/host.h"
#include "codec/orientation.h"

namespace feedline::jpeg {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kRefusal = "cannot decode the JPEG: ";

constexpr JDIMENSION kRowsAtOnce = 16;

// libjpeg-turbo writes past the cache to a row that is aligned to a vector. That is slow for rows
// which are read again at once.
constexpr int64_t kRowSkew = 8;

// libjpeg upsamples a cropped row as if the image ended there, and a very short one otherwise.
constexpr int64_t kCropMargin = 8;

void skip_input(j_decompress_ptr info, long count) {
  if (count <= 0) return;
  const size_t skipped = std::min(static_cast<size_t>(count), info->src->bytes_in_buffer);
  info->src->next_input_byte += skipped;
  info->src->bytes_in_buffer -= skipped;
}

// libjpeg's own memory source pads a truncated file with gray. This one suspends instead.
jpeg_source_mgr suspending_source(FileBytes file) {
  return {.next_input_byte = file.data(),
          .bytes_in_buffer = file.size(),
          .init_source = [](j_decompress_ptr) {},
          .fill_input_buffer = [](j_decompress_ptr) -> boolean { return FALSE; },
          .skip_input_data = skip_input,
          .resync_to_restart = jpeg_resync_to_restart,
          .term_source = [](j_decompress_ptr) {}};
}

}  // namespace

// libjpeg leaves `calls` by longjmp, so it must hold nothing that has a destructor.
template <class Calls>
void Decompressor::guarded(Calls calls) {
  if (setjmp(on_error_) == 0) {
    calls(&state_.info);
    return;
  }
  if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  if (errors_.msg_code == JERR_CANT_SUSPEND) refuse_as_truncated(file_);
  std::array<char, JMSG_LENGTH_MAX> message{};
  errors_.format_message(reinterpret_cast<j_common_ptr>(&state_.info), message.data());
  fail(Status::kBadData, kRefusal, message.data());
}

Decompressor::Decompressor(FileBytes file) : file_(file), source_(suspending_source(file)) {
  state_.info.err = jpeg_std_error(&errors_);
  state_.info.client_data = this;
  errors_.error_exit = on_error;
  errors_.emit_message = on_message;
  guarded([&](j_decompress_ptr info) {
    jpeg_create_decompress(info);
    info->src = &source_;
    jpeg_set_marker_processor(info, JPEG_APP0 + 1, on_metadata);
    int result = JPEG_HEADER_TABLES_ONLY;
    while (result == JPEG_HEADER_TABLES_ONLY) result = jpeg_read_header(info, FALSE);
    if (result == JPEG_SUSPENDED) refuse_header_as_truncated();
  });
  if (info().data_precision != 8) {
    fail(Status::kBadData, kRefusal, "it has ", info().data_precision,
         "-bit samples; only 8-bit samples are supported");
  }
  if (info().out_color_space == JCS_UNKNOWN) {
    fail(Status::kBadData, kRefusal, "it has ", info().num_components,
         " components; expected 1, 3 or 4");
  }
}

ImageHeader Decompressor::header() const {
  ImageHeader header{.width = info().image_width,
                     .height = info().image_height,
                     .model = ColorModel::kRgb,
                     .bit_depth = 8,
                     .orientation = read_orientation(exif_, xmp_)};
  if (info().num_components == 1) header.model = ColorModel::kGray;
  if (info().num_components == 4) header.model = ColorModel::kCmyk;
  return header;
}

// libjpeg has no public flag for it, but its blocks are then single samples.
bool Decompressor::is_lossless() const {
#if JPEG_LIB_VERSION >= 70
  return info().min_DCT_h_scaled_size != DCTSIZE;
#else
  return info().min_DCT_scaled_size != DCTSIZE;
#endif
}

// Whether the first scan runs up to the marker that ends the image, with no other between than
// restarts. libjpeg then cannot fail on it, whatever the data.
bool Decompressor::scan_ends_image() const {
  const uint8_t* last = file_.data() + file_.size() - 1;
  for (const uint8_t* at = source_.next_input_byte; at < last;) {
    at = static_cast<const uint8_t*>(std::memchr(at, 0xff, last - at));
    if (at == nullptr) break;
    const uint8_t code = *++at;
    if (code != 0 && code != 0xff && (code & ~7) != JPEG_RST0) return code == JPEG_EOI;
  }
  return false;
}

void Decompressor::read_pixels(const Rect& part, std::span<uint8_t> pixels) {
  const Rect whole = {0, 0, info().image_height, info().image_width};
  if (part.y + part.height > whole.height || part.x + part.width > whole.width ||
      part.height * part.width * info().num_components != std::ssize(pixels)) {
    fail(Status::kBadData, kRefusal, "the size differs from the header's");
  }
  if (part == whole) {
    read_all(pixels);
  } else {
    read_part(part, pixels);
  }
  invert_if_cmyk(pixels);
}

void Decompressor::read_until_error(std::span<uint8_t> pixels) {
  try {
    read_pixels({0, 0, info().image_height, info().image_width}, pixels);
  } catch (const Error&) {
    const size_t written =
        size_t{info().output_scanline} * info().image_width * info().num_components;
    invert_if_cmyk(pixels.first(written));
    std::ranges::fill(pixels.subspan(written), 0);
  }
}

// Adobe's programs write CMYK inverted, and Pillow takes every file to follow them.
void Decompressor::invert_if_cmyk(std::span<uint8_t> pixels) const {
  if (info().out_color_space != JCS_CMYK) return;
  for (uint8_t& sample : pixels) sample = 255 - sample;
}

void Decompressor::read_all(std::span<uint8_t> pixels) {
  const size_t row_bytes = size_t{info().image_width} * info().num_components;
  guarded([&](j_decompress_ptr info) {
    if (jpeg_start_decompress(info) == FALSE) refuse_as_truncated(file_);
    while (info->output_scanline < info->output_height) {
      std::array<JSAMPROW, kRowsAtOnce> rows{};
      const JDIMENSION count = std::min(kRowsAtOnce, info->output_height - info->output_scanline);
      for (JDIMENSION i = 0; i < count; ++i) {
        rows[i] = &pixels[(info->output_scanline + i) * row_bytes];
      }
      if (jpeg_read_scanlines(info, rows.data(), count) == 0) refuse_as_truncated(file_);
    }
    jpeg_finish_decompress(info);  // It may suspend: all the pixels are there.
  });
}

// The codes above the part and beside it are followed, but not transformed. Those below it are
// read only if they might get the file refused.
void Decompressor::read_part(const Rect& part, std::span<uint8_t> pixels) {
  const int64_t channels = info().num_components;
  const int64_t row_bytes = part.width * channels;
  guarded([&](j_decompress_ptr info) {
    // Several scans are all read at the start.
    const bool safe = jpeg_has_multiple_scans(info) != FALSE || scan_ends_image();
    if (jpeg_start_decompress(info) == FALSE) refuse_as_truncated(file_);
    JDIMENSION left = 0;
    if (!is_lossless() && !smooths_blocks()) {
      left = std::max<int64_t>(part.x - kCropMargin, 0);
      JDIMENSION width =
          std::min<int64_t>(part.x + part.width + kCropMargin, info->output_width) - left;
      jpeg_crop_scanline(info, &left, &width);
      const int mcu_height = info->max_v_samp_factor * DCTSIZE;
      if (safe) jpeg_skip_scanlines(info, part.y - part.y % mcu_height);
    }
    JSAMPARRAY rows =
        info->mem->alloc_sarray(reinterpret_cast<j_common_ptr>(info), JPOOL_IMAGE,
                                info->output_width * channels + kRowSkew, kRowsAtOnce);
    for (JSAMPROW& row : std::span(rows, kRowsAtOnce)) row += kRowSkew;
    const JDIMENSION end = safe ? part.y + part.height : info->output_height;
    while (info->output_scanline < end) {
      const int64_t top = info->output_scanline - part.y;
      const int64_t count =
          jpeg_read_scanlines(info, rows, std::min(kRowsAtOnce, end - info->output_scanline));
      if (count == 0) refuse_as_truncated(file_);
      for (int64_t y = std::max<int64_t>(top, 0); y < std::min(top + count, part.height); ++y) {
        std::memcpy(&pixels[y * row_bytes], rows[y - top] + (part.x - left) * channels, row_bytes);
      }
    }
    if (!safe) jpeg_finish_decompress(info);
  });
}

// Coefficients that a progressive file leaves out are guessed from the neighbouring blocks.
bool Decompressor::smooths_blocks() const {
  if (info().coef_bits == nullptr) return false;
  return std::ranges::any_of(
      std::span(info().coef_bits, info().num_components),
      [](const auto& bits) { return std::ranges::count(bits, 0) < DCTSIZE2; });
}

void refuse_as_truncated(FileBytes file) {
  throw TruncatedImage(cat(kRefusal, "the file is truncated after ", file.size(), " bytes"));
}

void Decompressor::refuse_header_as_truncated() const {
  fail(Status::kBadData, kRefusal, "the file is truncated after ", file_.size(),
       " bytes, before its first pixel");
}

// libjpeg's other warnings, such as of stray bytes between segments, are common and harm no pixel.
void Decompressor::on_message(j_common_ptr info, int /*level*/) {
  const int code = info->err->msg_code;
  if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_ARITH_BAD_CODE ||
      code == JWRN_MUST_RESYNC) {
    static_cast<Decompressor*>(info->client_data)->met_damage_ = true;
  }
}

void Decompressor::on_error(j_common_ptr info) {
  std::longjmp(static_cast<Decompressor*>(info->client_data)->on_error_, 1);
}

// Notes where an APP1 segment lies. jpeg_save_markers would copy it.
boolean Decompressor::on_metadata(j_decompress_ptr info) {
  const FileBytes rest(info->src->next_input_byte, info->src->bytes_in_buffer);
  if (rest.size() < 2) return FALSE;
  const size_t length = std::max(rest[0] << 8 | rest[1], 2);
  if (rest.size() < length) return FALSE;
  const FileBytes segment = rest.subspan(2, length - 2);
  auto& self = *static_cast<Decompressor*>(info->client_data);
  if (self.exif_.empty() && starts_with(segment, "Exif\0\0"sv)) self.exif_ = segment;
  if (starts_with(segment, "http://ns.adobe.com/xap/1.0/\0"sv)) self.xmp_ = segment;
  skip_input(info, static_cast<int>(length));
  return TRUE;
}

}  // namespace feedline::jpeg
