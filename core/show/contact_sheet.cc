#include "show/contact_sheet.h"

#include <png.h>

#include <numeric>

#include "base/error.h"
#include "data/consumer.h"
#include "data/element.h"

namespace feedline {
namespace {

constexpr int64_t kGap = 4;
constexpr int64_t kMostChannels = 4;
constexpr int64_t kMostPixels = int64_t{1} << 28;

struct Size {
  int64_t height = 0;
  int64_t width = 0;
};

// -1 unless the samples are clips.
int frame_axis(const Batch& batch) {
  const size_t named = batch.layout().find('F');
  if (batch.rank() > 2 && named != std::string::npos) return static_cast<int>(named);
  return batch.rank() == 4 && batch.layout().empty() ? 0 : -1;
}

// One sample in host memory, or one frame of it, as rows of pixels of one or three levels from 0 to
// 255.
class Picture {
 public:
  Picture(const Batch& host, int64_t sample, int64_t frame, const SheetStyle& style)
      : dtype_(host.dtype()), data_(host.data(sample)) {
    choose_levels(host.elements(sample), style);
    const Shape all_strides = dense_strides(host.shape(sample), 1);
    Shape shape;
    Shape strides;
    std::string layout;
    for (int axis = 0; axis < host.rank(); ++axis) {
      if (axis == frame_axis(host)) {
        data_ += frame * all_strides[axis] * size_of(dtype_);
        continue;
      }
      shape.push_back(host.shape(sample)[axis]);
      strides.push_back(all_strides[axis]);
      if (!host.layout().empty()) layout += host.layout()[axis];
    }
    const bool planar =
        shape.rank() == 3 &&
        (layout.empty() ? shape[2] > kMostChannels && shape[0] <= kMostChannels : layout[0] == 'C');
    if (shape.rank() == 2) {
      shape.push_back(1);
      strides.push_back(1);
    }
    const int row = planar ? 1 : 0;
    const int channel = planar ? 0 : 2;
    require(shape[channel] <= kMostChannels, "sample ", sample, " has the shape ", shape,
            ", which is no picture: expected at most ", kMostChannels, " channels");
    if (shape.volume() > 0) size_ = {shape[row], shape[row + 1]};
    strides_ = {strides[row], strides[row + 1], shape[channel] < 3 ? 0 : strides[channel]};
  }

  Size fitted(int64_t side) const {
    const int64_t longer = std::max(size_.height, size_.width);
    if (longer <= side) return size_;
    return {div_up(size_.height * side, longer), div_up(size_.width * side, longer)};
  }

  // The mean of the pixels that a pixel of the shrunken picture covers.
  uint8_t level(Size shrunken, int64_t y, int64_t x, int channel) const {
    const auto row = [&](int64_t at) { return at * size_.height / shrunken.height; };
    const auto column = [&](int64_t at) { return at * size_.width / shrunken.width; };
    double sum = 0;
    double count = 0;
    for (int64_t v = row(y); v < row(y + 1); ++v) {
      for (int64_t u = column(x); u < column(x + 1); ++u, ++count) {
        sum += load_as<double>(dtype_, data_,
                               v * strides_[0] + u * strides_[1] + channel * strides_[2]);
      }
    }
    return convert<uint8_t>(sum / count * scale_[channel] + shift_[channel]);
  }

 private:
  void choose_levels(int64_t elements, const SheetStyle& style) {
    for (size_t c = 0; c < scale_.size(); ++c) {
      if (!style.std.empty()) scale_[c] = style.std[std::min(c, style.std.size() - 1)];
      if (!style.mean.empty()) shift_[c] = style.mean[std::min(c, style.mean.size() - 1)];
    }
    if (dtype_ == DType::kUint8 || !style.std.empty() || !style.mean.empty()) return;
    double least = HUGE_VAL;
    double greatest = -HUGE_VAL;
    for (int64_t k = 0; k < elements; ++k) {
      const auto value = load_as<double>(dtype_, data_, k);
      if (!std::isfinite(value)) continue;
      least = std::min(least, value);
      greatest = std::max(greatest, value);
    }
    scale_.fill(greatest > least ? 255 / (greatest - least) : 0);
    shift_.fill(-least * scale_[0]);
  }

  DType dtype_;
  const std::byte* data_;
  Size size_;
  std::array<int64_t, 3> strides_ = {};  // Of a row, a column and a channel.
  std::array<double, 3> scale_ = {1, 1, 1};
  std::array<double, 3> shift_ = {};
};

struct Tile {
  Picture picture;
  int64_t row;
  int64_t column;
};

Batch first_on_host(const Batch& batch, int64_t count) {
  std::vector<int64_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return copy_to_host(batch.select(indices));
}

std::string to_png(const std::vector<uint8_t>& pixels, Size size) {
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = static_cast<png_uint_32>(size.width),
                     .height = static_cast<png_uint_32>(size.height),
                     .format = PNG_FORMAT_RGB,
                     .flags = PNG_IMAGE_FLAG_FAST};
  png_alloc_size_t length = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(length, '\0');
  const int written =
      png_image_write_to_memory(&image, file.data(), &length, 0, pixels.data(), 0, nullptr);
  require(written != 0, "cannot write the contact sheet: ", image.message);
  file.resize(length);
  return file;
}

}  // namespace

std::string contact_sheet(const Batch& batch, int64_t count, const SheetStyle& style) {
  const int frames_at = frame_axis(batch);
  require(batch.rank() == 2 || batch.rank() == 3 || (batch.rank() == 4 && frames_at >= 0),
          "the samples have rank ", batch.rank(),
          ", but pictures have rank 2 or 3, and clips a further axis F");
  const Batch host = first_on_host(batch, count);
  std::vector<Tile> tiles;
  int64_t columns = frames_at < 0 ? std::clamp<int64_t>(count, 1, style.columns) : 1;
  for (int64_t i = 0; i < count; ++i) {
    if (frames_at < 0) {
      tiles.push_back({{host, i, 0, style}, i / columns, i % columns});
      continue;
    }
    // A clip is a row of frames, spread from its first to its last.
    const int64_t frames = host.shape(i)[frames_at];
    const int64_t shown = std::min(frames, style.columns);
    columns = std::max(columns, shown);
    for (int64_t k = 0; k < shown; ++k) {
      tiles.push_back({{host, i, k * (frames - 1) / std::max<int64_t>(shown - 1, 1), style}, i, k});
    }
  }
  Size cell;
  for (const Tile& each : tiles) {
    const Size tile = each.picture.fitted(style.tile_size);
    cell = {std::max(cell.height, tile.height + kGap), std::max(cell.width, tile.width + kGap)};
  }
  const int64_t rows = frames_at < 0 ? div_up(count, columns) : count;
  const Size sheet = {rows * cell.height + kGap, columns * cell.width + kGap};
  require(sheet.height <= kMostPixels / sheet.width, "the contact sheet would be ", sheet.width,
          " x ", sheet.height, ", expected at most ", kMostPixels, " pixels");

  std::vector<uint8_t> pixels(sheet.height * sheet.width * 3);
  for (const auto& [picture, row, column] : tiles) {
    const Size tile = picture.fitted(style.tile_size);
    const int64_t top = row * cell.height + kGap;
    const int64_t left = column * cell.width + kGap;
    for (int64_t y = 0; y < tile.height; ++y) {
      uint8_t* to = &pixels[((top + y) * sheet.width + left) * 3];
      for (int64_t x = 0; x < tile.width; ++x) {
        for (int c = 0; c < 3; ++c) *to++ = picture.level(tile, y, x, c);
      }
    }
  }
  return to_png(pixels, sheet);
}

}  // namespace feedline
