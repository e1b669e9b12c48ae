// Takes PNG files apart and puts them together, and reads them with libpng alone.
#pragma once

#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <csetjmp>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace feedline::png {

using Bytes = std::vector<uint8_t>;

inline void append_number(Bytes& bytes, uint32_t number) {
  for (int shift = 24; shift >= 0; shift -= 8) bytes.push_back(number >> shift);
}

inline void append_chunk(Bytes& file, std::string_view type, std::span<const uint8_t> content) {
  append_number(file, content.size());
  const size_t start = file.size();
  file.insert(file.end(), type.begin(), type.end());
  file.insert(file.end(), content.begin(), content.end());
  append_number(file, crc32(0, &file[start], file.size() - start));
}

// Gives the chunks the right checksums, and the stream too if zlib finds its end.
inline Bytes mended(Bytes file) {
  std::vector<std::span<uint8_t>> chunks;  // The type and content of each.
  std::vector<uint8_t*> places;            // Of the stream's bytes.
  for (size_t at = 8; at + 12 <= file.size();) {
    const size_t length = png_get_uint_32(&file[at]);
    if (length > file.size() - at - 12) break;
    chunks.emplace_back(&file[at + 4], 4 + length);
    const bool is_data = std::equal(&file[at + 4], &file[at + 8], "IDAT");
    for (size_t i = 0; is_data && i < length; ++i) places.push_back(&file[at + 8 + i]);
    at += 12 + length;
  }
  Bytes blocks;
  for (size_t i = 2; i < places.size(); ++i) blocks.push_back(*places[i]);
  Bytes rows(1 << 20);
  z_stream stream{.next_in = blocks.data(),
                  .avail_in = static_cast<uInt>(blocks.size()),
                  .next_out = rows.data(),
                  .avail_out = static_cast<uInt>(rows.size())};
  inflateInit2(&stream, -MAX_WBITS);
  if (inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_in >= 4) {
    const uint32_t checksum = adler32(1, rows.data(), stream.total_out);
    for (int i = 0; i < 4; ++i) *places[2 + stream.total_in + i] = checksum >> (24 - 8 * i);
  }
  inflateEnd(&stream);
  for (const auto chunk : chunks) {
    png_save_uint_32(chunk.data() + chunk.size(), crc32(0, chunk.data(), chunk.size()));
  }
  return file;
}

// The file's own channels, with 8 bits a sample or 16 in native order. False if libpng refuses it.
inline bool read_with_libpng(std::span<const uint8_t> file, Bytes& pixels) {
  png_structp png = png_create_read_struct(
      PNG_LIBPNG_VER_STRING, nullptr, [](png_structp png, png_const_charp) { png_longjmp(png, 1); },
      [](png_structp, png_const_charp) {});
  png_infop info = png_create_info_struct(png);
  if (setjmp(png_jmpbuf(png)) != 0) {
    png_destroy_read_struct(&png, &info, nullptr);
    return false;
  }
  png_set_read_fn(png, &file, [](png_structp png, png_bytep to, size_t count) {
    auto& rest = *static_cast<std::span<const uint8_t>*>(png_get_io_ptr(png));
    if (count > rest.size()) png_error(png, "cut short");
    std::copy_n(rest.begin(), count, to);
    rest = rest.subspan(count);
  });
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  png_read_info(png, info);
  png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
  const int depth = png_get_bit_depth(png, info);
  if (png_get_color_type(png, info) == PNG_COLOR_TYPE_GRAY && (depth == 2 || depth == 4)) {
    png_set_expand_gray_1_2_4_to_8(png);
  } else {
    png_set_packing(png);
  }
  png_set_swap(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  const size_t row_bytes = png_get_rowbytes(png, info);
  const size_t height = png_get_image_height(png, info);
  pixels.assign(row_bytes * height, 0);
  for (size_t i = 0; i < passes * height; ++i) {
    png_read_row(png, &pixels[i % height * row_bytes], nullptr);
  }
  png_destroy_read_struct(&png, &info, nullptr);
  return true;
}

}  // namespace feedline::png
