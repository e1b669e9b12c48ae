#include "codec/pnm.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/error.h"
#include "base/host_device.h"
#include "codec/bytes.h"

namespace feedline::pnm {
namespace {

constexpr std::string_view kSpaces = " \t\n\v\f\r";

template <class... Parts>
[[noreturn]] void refuse(const Parts&... cause) {
  fail(Status::kBadData, "cannot decode the PNM: ", cause...);
}

// Reads the header, and then the samples.
class Reader {
 public:
  explicit Reader(FileBytes file)
      : rest_(as_text(file).substr(2)), is_plain_(file[1] <= '3'), kind_((file[1] - '1') % 3) {
    header_.model = std::array{ColorModel::kPalette, ColorModel::kGray, ColorModel::kRgb}[kind_];
    header_.width = number("width", 1, INT32_MAX);
    header_.height = number("height", 1, INT32_MAX);
    if (!is_bitmap()) most_ = number("largest value", 1, UINT16_MAX);
    header_.bit_depth = most_ > 255 ? 16 : 8;
    // Pillow rounds colours to 8 bits, but leaves gray at 16.
    header_.codec_narrows = header_.model == ColorModel::kRgb;
    while (rest_.starts_with('#')) skip_comment();
    if (!is_plain_ && !rest_.empty() && kSpaces.find(rest_[0]) != std::string_view::npos) {
      rest_.remove_prefix(1);
    }
    if (header_.height > std::ssize(rest_) / least_row_bytes()) {
      refuse("the file is truncated: ", file.size(), " bytes cannot hold ", header_.width, " x ",
             header_.height, " pixels");
    }
  }

  const ImageHeader& header() const { return header_; }
  bool is_bitmap() const { return kind_ == 0; }

  // In the file, 1 is black.
  void read_bits(std::span<uint8_t> pixels) {
    const auto* row = reinterpret_cast<const uint8_t*>(rest_.data());
    for (int64_t y = 0; y < header_.height; ++y, row += least_row_bytes()) {
      for (int64_t x = 0; x < header_.width; ++x) {
        pixels[y * header_.width + x] = 1 - (is_plain_ ? plain_bit() : packed_sample(row, x, 1));
      }
    }
  }

  void read_samples(std::span<uint8_t> pixels) {
    if (!is_plain_ && most_ == 255) {
      std::memcpy(pixels.data(), rest_.data(), pixels.size());
      return;
    }
    const bool wide = std::ssize(pixels) > header_.samples();
    std::vector<uint16_t> stretched(most_ + 1);
    for (int64_t value = 0; value <= most_; ++value) {
      const double share = static_cast<double>(value) / static_cast<double>(most_);
      stretched[value] = static_cast<uint16_t>(std::rint(share * (wide ? 65535 : 255)));
    }
    for (int64_t i = 0; i < header_.samples(); ++i) {
      const int64_t value = is_plain_ ? number("sample", 0, most_) : binary_sample(i);
      store_sample(pixels.data(), i, wide, stretched[std::min(value, most_)]);
    }
  }

 private:
  int64_t least_row_bytes() const {
    const int64_t samples = header_.width * channel_count(header_.model);
    if (is_plain_) return samples;
    return is_bitmap() ? div_up(samples, 8) : samples * (header_.bit_depth / 8);
  }

  void skip_comment() {
    rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size() - 1) + 1);
  }

  void skip_to_token() {
    while (true) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(kSpaces), rest_.size()));
      if (rest_.empty()) refuse("the file is truncated");
      if (rest_[0] != '#') return;
      skip_comment();
    }
  }

  int64_t number(const char* meaning, int64_t least, int64_t most) {
    skip_to_token();
    const std::string_view token = rest_.substr(0, rest_.find_first_of(" \t\n\v\f\r#"));
    int64_t value = 0;
    const auto [end, error] = std::from_chars(token.begin(), token.end(), value);
    if (error != std::errc() || end != token.end() || value < least || value > most) {
      refuse("a ", meaning, " is '", token.substr(0, 20), "', expected ", least, " to ", most);
    }
    rest_.remove_prefix(token.size());
    return value;
  }

  // These need no spaces between them.
  int plain_bit() {
    skip_to_token();
    const int bit = rest_[0] - '0';
    if (bit != 0 && bit != 1) refuse("a sample is '", rest_[0], "', expected 0 or 1");
    rest_.remove_prefix(1);
    return bit;
  }

  int64_t binary_sample(int64_t i) const {
    const auto* bytes = reinterpret_cast<const uint8_t*>(rest_.data());
    return most_ > 255 ? bytes[2 * i] << 8 | bytes[2 * i + 1] : bytes[i];
  }

  std::string_view rest_;
  bool is_plain_;
  int kind_;  // 0 for PBM, 1 for PGM and 2 for PPM.
  int64_t most_ = 1;
  ImageHeader header_;
};

}  // namespace

bool matches(FileBytes file) {
  return file.size() >= 3 && file[0] == 'P' && file[1] >= '1' && file[1] <= '6' &&
         kSpaces.find(static_cast<char>(file[2])) != std::string_view::npos;
}

ImageHeader peek(FileBytes file) { return Reader(file).header(); }

Omission decode(FileBytes file, std::span<uint8_t> pixels, Palette& palette) {
  Reader reader(file);
  palette = kBlackAndWhite;
  reader.is_bitmap() ? reader.read_bits(pixels) : reader.read_samples(pixels);
  return Omission::kNone;
}

}  // namespace feedline::pnm
