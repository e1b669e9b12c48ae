#include "ops/image/decoding.h"

#include <algorithm>

#include "codec/image_window.h"
#include "op/encoded_input.h"
#include "ops/augment/coloring.h"
#include "ops/common/convert.h"
#include "ops/common/omissions.h"
#include "ops/image/decode_warnings.h"
#include "ops/image/encoded.h"

namespace feedline {

Decoding::Decoding(RunContext& ctx, ViewOf view_of)
    : ctx_(ctx),
      options_(decode_options_from(ctx.args())),
      view_of_(std::move(view_of)),
      headers_(ctx.size()),
      views_(ctx.size()),
      windows_(ctx.size()) {
  check_encoded(ctx.input(), "image");
}

FileBytes Decoding::file(int64_t i) const { return file_in(ctx_.input(), i); }

void Decoding::read_headers(const RunContext::SampleTask& peek) {
  ctx_.for_each_sample_in_parallel(peek, [](int64_t) { return kHeaderCost; });
  options_.wide = wants_16_bits();
  if (options_.wide && !ctx_.args().has("dtype")) warn_of_mixed_depths(ctx_, headers_);
}

void Decoding::take_header(int64_t i, const ImageHeader& header) {
  if (header.bit_depth == 16 && header.model == ColorModel::kGray &&
      !ctx_.args().flag("allow_16_bit_gray")) {
    fail(Status::kBadData, "it is gray of more than 8 bits, and allow_16_bit_gray is false");
  }
  const DecodedShape shape = decoded_shape(header, options_);
  ctx_.check_pixels(shape.height, shape.width);
  const Rect whole = {0, 0, shape.height, shape.width};
  const Rect view = view_of_ ? view_of_(i, {shape.height, shape.width, shape.channels}) : whole;
  const Rect part = ctx_.demand() ? ctx_.demand()(i, view.height, view.width)
                                  : Rect{0, 0, view.height, view.width};
  headers_[i] = header;
  views_[i] = view;
  windows_[i] = {view.y + part.y, view.x + part.x, part.height, part.width};
}

bool Decoding::wants_16_bits() const {
  if (options_.type != OutputType::kAnyData) return false;
  if (ctx_.args().has("dtype")) {
    const DType dtype = ctx_.args().dtype("dtype");
    if (size_of(dtype) == 1 || dtype == DType::kUint16) return dtype == DType::kUint16;
  }
  return std::ranges::count(headers_, 16, &ImageHeader::bit_depth) != 0;
}

Shape Decoding::window_shape(int64_t i) const {
  return {windows_[i].height, windows_[i].width, decoded_shape(headers_[i], options_).channels};
}

const Batch& Decoding::add_output() const {
  return ctx_.add_output({options_.wide ? DType::kUint16 : DType::kUint8, 3, "HWC"},
                         [&](int64_t i) { return window_shape(i); });
}

int64_t Decoding::output_bytes() const {
  int64_t values = 0;
  ctx_.for_each_sample([&](int64_t i) { values += window_shape(i).volume(); });
  return options_.wide ? 2 * values : values;
}

std::chrono::microseconds Decoding::decode_on_host(const Batch& images) const {
  using Clock = std::chrono::steady_clock;
  std::vector<Omission> omissions(ctx_.size());
  std::vector<Clock::duration> times(ctx_.size() + 1);
  ctx_.for_each_sample_in_parallel(
      [&](int64_t i) {
        const Clock::time_point start = Clock::now();
        omissions[i] =
            decode_window(file(i), headers_[i], options_, windows_[i],
                          {images.data<uint8_t>(i), static_cast<size_t>(images.bytes(i))});
        times[i] = Clock::now() - start;
      },
      // A byte of a file takes far longer than a byte of its image.
      [&](int64_t i) { return images.bytes(i) == 0 ? 0 : images.bytes(i) + 16 * file(i).size(); });
  warn_of_omissions(ctx_, omissions);
  int64_t decoded = 0;
  ctx_.for_each_sample([&](int64_t i) { decoded += images.bytes(i) != 0; });
  ctx_.count("host_decoded", decoded);
  return std::chrono::duration_cast<std::chrono::microseconds>(std::ranges::max(times));
}

void Decoding::convert_output() const {
  const Batch decoded = ctx_.outputs()[0];
  const DType dtype = ctx_.args().dtype_or(decoded.dtype());
  const bool is_ycbcr = ctx_.args().string("output_type") == "ycbcr";
  if (dtype == decoded.dtype() && !is_ycbcr) return;
  ctx_.work().hold(decoded.buffer());
  ctx_.outputs().clear();
  const ColorMap colors = from_rgb(is_ycbcr ? "ycbcr" : "rgb", DType::kUint8);
  const auto map_of = [&](int64_t i) {
    const bool is_deep = headers_[i].bit_depth == 16;
    if (is_deep && !options_.wide && size_of(dtype) > 1) {
      ctx_.warn("depth", cat(name_of_file(ctx_, i), " and maybe others have more than 8 bits, but ",
                             "keep only 8; output_type 'any_data' keeps all"));
    }
    const DType stored = is_deep && options_.wide ? DType::kUint16 : DType::kUint8;
    return ColorMap::uniform(white_level(dtype) / white_level(stored)) * colors;
  };
  const int channels = is_ycbcr ? 3 : 1;
  recolor_into(ctx_, decoded, add_output_like(ctx_, decoded, dtype), {channels, channels}, map_of);
}

void Decoding::finish_output() const {
  Batch& output = ctx_.outputs()[0];
  int64_t pixels = 0;
  ctx_.for_each_sample([&](int64_t i) { pixels += windows_[i].height * windows_[i].width; });
  ctx_.count("decoded_pixels", pixels);
  if (!ctx_.demand()) return;
  std::vector<Batch::Sample> samples(ctx_.size(), {output.packed_data(), Shape::zeros(3)});
  std::vector<Shape> strides(ctx_.size(), Shape::zeros(3));
  ctx_.for_each_sample([&](int64_t i) {
    const Rect& view = views_[i];
    const Shape shape = {view.height, view.width, output.shape(i)[2]};
    strides[i] = output.strides(i);
    const int64_t corner =
        (windows_[i].y - view.y) * strides[i][0] + (windows_[i].x - view.x) * strides[i][1];
    samples[i] = {output.data(i) - corner, shape, shape.volume()};
  });
  output = Batch(output.type(), std::move(samples), std::move(strides), output.buffer());
}

AffineMap Decoding::map(int64_t i) const {
  const ImageHeader& header = headers_[i];
  const Orientation orientation = options_.orientation_of(header);
  const auto mirror = [](bool mirrors, double side) {
    return mirrors ? AxisMove{-1, side} : AxisMove();
  };
  const AxisMove y = mirror(orientation.mirror_y, header.height);
  const AxisMove x = mirror(orientation.mirror_x, header.width);
  AffineMap map = orientation.transpose ? AffineMap{0, y.scale, y.offset, x.scale, 0, x.offset}
                                        : map_along_axes(y, x);
  map[2] -= static_cast<double>(views_[i].x);
  map[5] -= static_cast<double>(views_[i].y);
  return map;
}

}  // namespace feedline
