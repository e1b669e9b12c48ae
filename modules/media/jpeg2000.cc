// Reads JPEG 2000 files and bare codestreams through OpenJPEG, to Pillow's pixels.
#include <openjpeg.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "base/error.h"
#include "codec/bytes.h"
#include "images.h"

namespace feedline::media {
namespace {

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  fail(Status::kBadData, "cannot decode the JPEG 2000: ", parts...);
}

class Reading {
 public:
  explicit Reading(FileBytes file)
      : file_(file),
        codec_(opj_create_decompress(file[0] == 0 ? OPJ_CODEC_JP2 : OPJ_CODEC_J2K),
               opj_destroy_codec),
        stream_(opj_stream_create(kBufferBytes, OPJ_TRUE), opj_stream_destroy) {
    if (!codec_ || !stream_) throw std::bad_alloc();
    opj_stream_set_user_data(stream_.get(), this, nullptr);
    opj_stream_set_user_data_length(stream_.get(), file.size());
    opj_stream_set_read_function(stream_.get(), read);
    opj_stream_set_skip_function(stream_.get(), skip);
    opj_stream_set_seek_function(stream_.get(), seek);
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    opj_image_t* image = nullptr;
    const bool is_sound = opj_setup_decoder(codec_.get(), &parameters) != 0 &&
                          opj_read_header(stream_.get(), codec_.get(), &image) != 0;
    image_.reset(image);
    if (!is_sound) refuse("its header is truncated or damaged");
  }

  ImageHeader header() const {
    constexpr ColorModel kModels[] = {ColorModel::kGray, ColorModel::kGrayAlpha, ColorModel::kRgb,
                                      ColorModel::kRgba};
    const opj_image_t& image = *image_;
    if (image.numcomps < 1 || image.numcomps > 4) refuse("it has ", image.numcomps, " channels");
    if (image.x1 - image.x0 > INT32_MAX || image.y1 - image.y0 > INT32_MAX)
      refuse("it is too large");
    const bool is_cmyk = image.numcomps == 4 && image.color_space == OPJ_CLRSPC_CMYK;
    return {.width = image.x1 - image.x0,
            .height = image.y1 - image.y0,
            .model = is_cmyk ? ColorModel::kCmyk : kModels[image.numcomps - 1],
            .bit_depth = image.numcomps == 1 && image.comps[0].prec > 8 ? 16 : 8};
  }

  const opj_image_t& decode() {
    const uint32_t channels = image_->numcomps;
    if (opj_decode(codec_.get(), stream_.get(), image_.get()) == 0 ||
        opj_end_decompress(codec_.get(), stream_.get()) == 0) {
      refuse("its pixels are truncated or damaged");
    }
    if (image_->numcomps != channels) refuse("it has a palette, which is not supported");
    return *image_;
  }

 private:
  static constexpr size_t kBufferBytes = 16 << 10;

  static OPJ_SIZE_T read(void* to, OPJ_SIZE_T count, void* self) {
    Reading& reading = *static_cast<Reading*>(self);
    if (reading.position_ >= std::ssize(reading.file_)) return static_cast<OPJ_SIZE_T>(-1);
    count = std::min<size_t>(count, reading.file_.size() - reading.position_);
    std::memcpy(to, &reading.file_[reading.position_], count);
    reading.position_ += static_cast<int64_t>(count);
    return count;
  }

  static OPJ_BOOL seek(OPJ_OFF_T position, void* self) {
    Reading& reading = *static_cast<Reading*>(self);
    if (position < 0 || position > std::ssize(reading.file_)) return OPJ_FALSE;
    reading.position_ = position;
    return OPJ_TRUE;
  }

  static OPJ_OFF_T skip(OPJ_OFF_T count, void* self) {
    return seek(static_cast<Reading*>(self)->position_ + count, self) != 0 ? count : -1;
  }

  FileBytes file_;
  int64_t position_ = 0;
  std::unique_ptr<opj_codec_t, decltype(&opj_destroy_codec)> codec_;
  std::unique_ptr<opj_stream_t, decltype(&opj_stream_destroy)> stream_;
  std::unique_ptr<opj_image_t, decltype(&opj_image_destroy)> image_{nullptr, opj_image_destroy};
};

// Scaled to the header's depth by shifting. A subsampled channel repeats its values.
void store_channel(const opj_image_comp_t& channel, int index, const ImageHeader& header,
                   uint8_t* pixels) {
  if (channel.data == nullptr || channel.w == 0 || channel.h == 0 || channel.prec > 31) {
    refuse("one of its channels is missing");
  }
  const int surplus = static_cast<int>(channel.prec) - header.bit_depth;
  const int64_t offset = (channel.sgnd != 0 ? int64_t{1} << (channel.prec - 1) : 0) +
                         (surplus > 0 ? int64_t{1} << (surplus - 1) : 0);
  const int64_t white = (1 << header.bit_depth) - 1;
  const int channels = channel_count(header.model);
  for (int64_t y = 0; y < header.height; ++y) {
    const int32_t* row =
        channel.data + std::min<int64_t>(y / channel.dy, channel.h - 1) * channel.w;
    for (int64_t x = 0; x < header.width; ++x) {
      const int64_t column = channel.dx == 1 ? x : x / channel.dx;
      const int64_t value = row[std::min<int64_t>(column, channel.w - 1)] + offset;
      const int64_t level = surplus > 0 ? value >> surplus : value << -surplus;
      store_sample(pixels, (y * header.width + x) * channels + index, header.bit_depth == 16,
                   std::clamp<int64_t>(level, 0, white));
    }
  }
}

void ycbcr_to_rgb(std::span<uint8_t> pixels, int channels) {
  const auto level = [](double value) { return std::clamp<long>(std::lround(value), 0, 255); };
  for (size_t i = 0; i < pixels.size(); i += channels) {
    const double y = pixels[i];
    const double cb = pixels[i + 1] - 128;
    const double cr = pixels[i + 2] - 128;
    pixels[i] = level(y + 1.402 * cr);
    pixels[i + 1] = level(y - 0.344136 * cb - 0.714136 * cr);
    pixels[i + 2] = level(y + 1.772 * cb);
  }
}

}  // namespace

ImageHeader peek_jpeg2000(FileBytes file) { return Reading(file).header(); }

Omission decode_jpeg2000(FileBytes file, std::span<uint8_t> pixels) {
  Reading reading(file);
  const ImageHeader header = reading.header();
  const opj_image_t& image = reading.decode();
  const int channels = channel_count(header.model);
  for (int c = 0; c < channels; ++c) store_channel(image.comps[c], c, header, pixels.data());
  // A bare codestream names no color space, but only chroma is ever subsampled.
  const bool is_unnamed = image.color_space <= OPJ_CLRSPC_UNSPECIFIED;
  if (channels >= 3 && (image.color_space == OPJ_CLRSPC_SYCC ||
                        (is_unnamed && image.comps[0].dx == 1 && image.comps[1].dx > 1))) {
    ycbcr_to_rgb(pixels.first(header.samples()), channels);
  }
  return Omission::kNone;
}

}  // namespace feedline::media
