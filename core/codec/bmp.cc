#include "codec/bmp.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/error.h"
#include "base/host_device.h"
#include "codec/bytes.h"

namespace feedline::bmp {
namespace {

constexpr int64_t kFileHeaderBytes = 14;
constexpr int64_t kOs2HeaderBytes = 12;

enum Compression : uint8_t { kNone = 0, kRle8 = 1, kRle4 = 2, kBitFields = 3 };

template <class... Parts>
[[noreturn]] void refuse(const Parts&... cause) {
  fail(Status::kBadData, "cannot decode the BMP: ", cause...);
}

FileBytes part_of(FileBytes file, int64_t offset, int64_t size) {
  if (size > std::ssize(file) - offset) refuse("the file is truncated");
  return file.subspan(offset, size);
}

uint32_t little_endian(FileBytes bytes) {
  uint32_t number = 0;
  for (size_t i = 0; i < bytes.size(); ++i) number |= uint32_t{bytes[i]} << (8 * i);
  return number;
}

// What the headers say. Once it is made, a file that is not run-length coded holds all its pixels.
struct Layout {
  explicit Layout(FileBytes bytes) : file(bytes) {
    read_dimensions();
    check_coding();
    if (bits > 8) read_masks();
    palette_offset = kFileHeaderBytes + header_bytes;
    const bool has_masks_after_header = compression == kBitFields && header_bytes == 40;
    if (has_masks_after_header) palette_offset += 12;
    if (bits > 8) colors = 0;
    if (bits <= 8 && colors == 0) colors = 1 << bits;
    data_offset = field(10, 4);
    // Some writers leave the palette out of the offset, or give none.
    if (data_offset == 0 || data_offset == palette_offset) {
      data_offset = palette_offset + colors * color_bytes();
    }
    if (!is_run_length_coded() &&
        height - 1 > (std::ssize(file) - data_offset - row_bytes()) / stride()) {
      refuse("the file is truncated: ", file.size(), " bytes cannot hold ", width, " x ", height,
             " pixels");
    }
    part_of(file, data_offset, is_run_length_coded() ? 0 : row_bytes());
  }

  bool is_run_length_coded() const { return compression == kRle8 || compression == kRle4; }
  int64_t color_bytes() const { return header_bytes == kOs2HeaderBytes ? 3 : 4; }
  int64_t row_bytes() const { return div_up(width * bits, 8); }
  int64_t stride() const { return round_up(row_bytes(), 4); }
  int64_t upright_row(int64_t stored) const { return top_down ? stored : height - 1 - stored; }

  ColorModel model() const {
    if (bits <= 8) return ColorModel::kPalette;
    return masks[3] != 0 ? ColorModel::kRgba : ColorModel::kRgb;
  }

  FileBytes file;
  int64_t header_bytes = 0;
  int64_t width = 0;
  int64_t height = 0;
  bool top_down = false;
  int64_t bits = 0;
  int64_t compression = kNone;
  std::array<uint32_t, 4> masks = {};  // Red, green, blue and alpha.
  int64_t colors = 0;
  int64_t palette_offset = 0;
  int64_t data_offset = 0;

 private:
  uint32_t field(int64_t offset, int64_t size) const {
    return little_endian(part_of(file, offset, size));
  }

  void read_dimensions() {
    header_bytes = field(kFileHeaderBytes, 4);
    if (header_bytes == kOs2HeaderBytes) {
      width = field(18, 2);
      height = field(20, 2);
      bits = field(24, 2);
    } else if (std::ranges::count(std::array{40, 52, 56, 64, 108, 124}, header_bytes) != 0) {
      width = static_cast<int32_t>(field(18, 4));
      height = static_cast<int32_t>(field(22, 4));
      bits = field(28, 2);
      compression = field(30, 4);
      colors = field(46, 4);
    } else {
      refuse("no version has a header of ", header_bytes, " bytes");
    }
    top_down = height < 0;
    height = std::abs(height);
    if (width <= 0 || height == 0) refuse("it has ", width, " x ", height, " pixels");
  }

  void check_coding() const {
    if (std::ranges::count(std::array{1, 4, 8, 16, 24, 32}, bits) == 0) {
      refuse("it has ", bits, " bits for each pixel, expected 1, 4, 8, 16, 24 or 32");
    }
    if (compression != kNone && !(compression == kRle8 && bits == 8) &&
        !(compression == kRle4 && bits == 4) && !(compression == kBitFields && bits > 8)) {
      refuse("compression ", compression, " at ", bits, " bits for each pixel is not supported");
    }
  }

  void read_masks() {
    if (compression == kBitFields) {
      const int count = header_bytes >= 56 && bits == 32 ? 4 : 3;
      for (int c = 0; c < count; ++c) masks[c] = field(54 + 4 * c, 4);
    }
    if (masks != decltype(masks){}) return;
    masks = {0xFF0000, 0xFF00, 0xFF, compression == kBitFields && bits == 32 ? 0xFF000000 : 0};
    if (bits == 16) masks = {0x7C00, 0x3E0, 0x1F, 0};
  }
};

void read_palette(const Layout& layout, Palette& palette) {
  const int64_t count = std::min(layout.colors, int64_t{1} << std::min<int64_t>(layout.bits, 8));
  for (int64_t i = 0; i < count; ++i) {
    const FileBytes bgr = part_of(layout.file, layout.palette_offset + i * layout.color_bytes(), 3);
    palette[i] = {bgr[2], bgr[1], bgr[0]};
  }
}

// Stretches each bit field to 8 bits, rounding down as Pillow does.
void read_color_row(const Layout& layout, FileBytes row, uint8_t* to) {
  const int channels = channel_count(layout.model());
  const int64_t step = layout.bits / 8;
  for (int c = 0; c < channels; ++c) {
    const uint32_t mask = layout.masks[c];
    const int shift = mask == 0 ? 0 : std::countr_zero(mask);
    const uint64_t most = std::max<uint32_t>(mask >> shift, 1);
    if (most == 255 && shift % 8 == 0 && shift < layout.bits) {
      for (int64_t x = 0; x < layout.width; ++x) to[x * channels + c] = row[x * step + shift / 8];
      continue;
    }
    for (int64_t x = 0; x < layout.width; ++x) {
      const uint64_t value = (little_endian(row.subspan(x * step, step)) & mask) >> shift;
      to[x * channels + c] = static_cast<uint8_t>(value * 255 / most);
    }
  }
}

void read_rows(const Layout& layout, std::span<uint8_t> pixels) {
  for (int64_t y = 0; y < layout.height; ++y) {
    const FileBytes row =
        layout.file.subspan(layout.data_offset + y * layout.stride(), layout.row_bytes());
    uint8_t* to = &pixels[layout.upright_row(y) * layout.width * channel_count(layout.model())];
    if (layout.bits > 8) {
      read_color_row(layout, row, to);
    } else {
      for (int64_t x = 0; x < layout.width; ++x) to[x] = packed_sample(row.data(), x, layout.bits);
    }
  }
}

// Pairs of a count and a value, where a count of 0 makes the value a command.
void read_runs(const Layout& layout, std::span<uint8_t> pixels) {
  enum Command : uint8_t { kEndOfRow = 0, kEndOfImage = 1, kMove = 2 };
  std::ranges::fill(pixels, 0);
  int64_t at = layout.data_offset;
  int64_t x = 0;
  int64_t y = 0;
  const auto take = [&](int64_t count) {
    return part_of(layout.file, std::exchange(at, at + round_up(count, 2)), count);
  };
  // `values` holds `period` samples, which repeat. What goes beyond the row is dropped.
  const auto put = [&](int64_t count, const uint8_t* values, int64_t period) {
    uint8_t* row = &pixels[layout.upright_row(y) * layout.width];
    for (int64_t i = 0; i < count && x < layout.width; ++i) {
      row[x++] = packed_sample(values, i % period, layout.bits);
    }
  };
  while (y * layout.width + x < std::ssize(pixels)) {
    const FileBytes pair = take(2);
    if (pair[0] != 0) {
      put(pair[0], &pair[1], 8 / layout.bits);
    } else if (pair[1] == kEndOfRow) {
      x = 0;
      ++y;
    } else if (pair[1] == kEndOfImage) {
      refuse("its pixels end in row ", y, " of ", layout.height);
    } else if (pair[1] == kMove) {
      const FileBytes distance = take(2);
      x = std::min(x + distance[0], layout.width);
      y += distance[1];
    } else {
      put(pair[1], take(div_up(pair[1] * layout.bits, 8)).data(), pair[1]);
    }
  }
}

}  // namespace

bool matches(FileBytes file) { return starts_with(file, "BM"); }

ImageHeader peek(FileBytes file) {
  const Layout layout(file);
  return {.width = layout.width, .height = layout.height, .model = layout.model()};
}

Omission decode(FileBytes file, std::span<uint8_t> pixels, Palette& palette) {
  const Layout layout(file);
  read_palette(layout, palette);
  layout.is_run_length_coded() ? read_runs(layout, pixels) : read_rows(layout, pixels);
  return Omission::kNone;
}

}  // namespace feedline::bmp
