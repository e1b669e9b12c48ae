#include "codec/gif.h"

#include <gif_lib.h>

#include <algorithm>
#include <memory>
#include <new>

#include "base/error.h"
#include "codec/bytes.h"

namespace feedline::gif {
namespace {

// Reads a file up to the pixels of its first frame.
class Reader {
 public:
  explicit Reader(FileBytes file) : rest_(file) {
    int error = 0;
    gif_.reset(DGifOpen(this, on_read, &error));
    if (!gif_) refuse(error);
    for (GifRecordType type = next_record(); type != IMAGE_DESC_RECORD_TYPE; type = next_record()) {
      if (type == TERMINATE_RECORD_TYPE) refuse(D_GIF_ERR_NO_IMAG_DSCR);
      if (type == EXTENSION_RECORD_TYPE) read_extension();
    }
    check(DGifGetImageHeader(gif_.get()));
  }

  // As in Pillow, the canvas grows to hold the frame.
  ImageHeader header() const {
    const GifImageDesc& frame = gif_->Image;
    if (frame.Width == 0 || frame.Height == 0) refuse(D_GIF_ERR_NO_IMAG_DSCR);
    return {.width = std::max(gif_->SWidth, frame.Left + frame.Width),
            .height = std::max(gif_->SHeight, frame.Top + frame.Height),
            .model = ColorModel::kPalette};
  }

  // Without colours, or with the start of a gray ramp, Pillow takes every index as a gray level.
  void read_palette(Palette& palette) const {
    const ColorMapObject* map =
        gif_->Image.ColorMap != nullptr ? gif_->Image.ColorMap : gif_->SColorMap;
    bool is_ramp = true;
    for (int i = 0; map != nullptr && i < map->ColorCount; ++i) {
      const auto [red, green, blue] = map->Colors[i];
      palette[i] = {red, green, blue};
      is_ramp = is_ramp && red == i && green == i && blue == i;
    }
    for (int i = 0; is_ramp && i < 256; ++i) {
      const auto level = static_cast<uint8_t>(i);
      palette[i] = {level, level, level};
    }
  }

  void read_pixels(std::span<uint8_t> pixels) {
    std::ranges::fill(pixels, background_);
    const GifImageDesc& frame = gif_->Image;
    const int64_t width = header().width;
    const auto read_rows = [&](int first, int step) {
      for (int y = first; y < frame.Height; y += step) {
        check(DGifGetLine(gif_.get(), &pixels[(frame.Top + y) * width + frame.Left], frame.Width));
      }
    };
    read_rows(0, frame.Interlace ? 8 : 1);
    for (int step = 8; frame.Interlace && step > 1; step /= 2) read_rows(step / 2, step);
  }

  // Call it after read_pixels. Damage here harms no pixel, so it is no error.
  bool has_another_frame() {
    GifRecordType type = UNDEFINED_RECORD_TYPE;
    while (DGifGetRecordType(gif_.get(), &type) != GIF_ERROR && type == EXTENSION_RECORD_TYPE) {
      int code = 0;
      GifByteType* block = nullptr;
      int result = DGifGetExtension(gif_.get(), &code, &block);
      while (result != GIF_ERROR && block != nullptr) {
        result = DGifGetExtensionNext(gif_.get(), &block);
      }
      if (result == GIF_ERROR) return false;
    }
    return type == IMAGE_DESC_RECORD_TYPE;
  }

 private:
  struct Close {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  static int on_read(GifFileType* gif, GifByteType* to, int count) {
    Reader& reader = *static_cast<Reader*>(gif->UserData);
    if (count > std::ssize(reader.rest_)) {
      reader.truncated_ = true;
      return 0;
    }
    std::copy_n(reader.rest_.begin(), count, to);
    reader.rest_ = reader.rest_.subspan(count);
    return count;
  }

  [[noreturn]] void refuse(int error) const {
    if (truncated_) fail(Status::kBadData, "cannot decode the GIF: the file is truncated");
    if (error == D_GIF_ERR_NOT_ENOUGH_MEM) throw std::bad_alloc();
    const char* cause = error == D_GIF_ERR_READ_FAILED ? nullptr : GifErrorString(error);
    fail(Status::kBadData, "cannot decode the GIF: ", cause != nullptr ? cause : "it is damaged");
  }

  void check(int result) const {
    if (result == GIF_ERROR) refuse(gif_->Error);
  }

  // A stray byte between records, which Pillow passes over, is an undefined record.
  GifRecordType next_record() {
    GifRecordType type = UNDEFINED_RECORD_TYPE;
    const int result = DGifGetRecordType(gif_.get(), &type);
    if (truncated_) check(result);
    return type;
  }

  void read_extension() {
    int code = 0;
    GifByteType* block = nullptr;  // Its first byte is its length.
    check(DGifGetExtension(gif_.get(), &code, &block));
    GraphicsControlBlock control;
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) != GIF_ERROR &&
        control.TransparentColor != NO_TRANSPARENT_COLOR) {
      background_ = static_cast<uint8_t>(control.TransparentColor);
    }
    while (block != nullptr) check(DGifGetExtensionNext(gif_.get(), &block));
  }

  FileBytes rest_;
  bool truncated_ = false;
  uint8_t background_ = 0;
  std::unique_ptr<GifFileType, Close> gif_;
};

}  // namespace

bool matches(FileBytes file) { return starts_with(file, "GIF87a") || starts_with(file, "GIF89a"); }

ImageHeader peek(FileBytes file) { return Reader(file).header(); }

Omission decode(FileBytes file, std::span<uint8_t> pixels, Palette& palette) {
  Reader reader(file);
  reader.read_palette(palette);
  reader.read_pixels(pixels);
  return reader.has_another_frame() ? Omission::kLaterImages : Omission::kNone;
}

}  // namespace feedline::gif
