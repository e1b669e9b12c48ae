#include "ops/image/decode.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "codec/image_window.h"
#include "codec/jpeg/gpu_decoder.h"
#include "codec/jpeg/host.h"
#include "data/copy.h"
#include "op/encoded_input.h"
#include "ops/common/omissions.h"
#include "ops/image/decode_warnings.h"
#include "ops/image/encoded.h"
#include "ops/image/matrix.h"

namespace feedline {
namespace {

ArgSpec depth_arg() {
  return {.name = "dtype",
          .type = ArgType::kDType,
          .doc =
              "Pins the element type of any_data, which otherwise is uint16 for a batch "
              "with a 16-bit file and uint8 for the rest. As uint16, 8-bit values are "
              "unchanged; as uint8, 16-bit values keep their high byte.",
          .choices = {"uint8", "uint16"}};
}

void check_args(const GivenArgs& args) {
  require(!args.has("dtype") || args.values.dtype("dtype") == DType::kUint8 ||
              decode_options_from(args.values).type == OutputType::kAnyData,
          "argument 'dtype' is uint16, which needs output_type any_data; other images are uint8");
}

// The files of one batch on their way to the output.
class Decoding {
 public:
  Decoding(RunContext& ctx, ViewOf view_of)
      : ctx_(ctx),
        options_(decode_options_from(ctx.args())),
        view_of_(std::move(view_of)),
        headers_(ctx.size()),
        views_(ctx.size()),
        windows_(ctx.size()) {
    check_encoded(ctx.input(), "image");
  }

  const DecodeOptions& options() const { return options_; }

  FileBytes file(int64_t i) const { return file_in(ctx_.input(), i); }

  // Returns the window of the upright image that is to be decoded.
  const Rect& take_header(int64_t i, const ImageHeader& header) {
    const DecodedShape shape = decoded_shape(header, options_);
    ctx_.check_pixels(shape.height, shape.width);
    const Rect whole = {0, 0, shape.height, shape.width};
    const Rect view = view_of_ ? view_of_(i, {shape.height, shape.width, shape.channels}) : whole;
    const Rect part = ctx_.demand() ? ctx_.demand()(i, view.height, view.width)
                                    : Rect{0, 0, view.height, view.width};
    headers_[i] = header;
    views_[i] = view;
    return windows_[i] = {view.y + part.y, view.x + part.x, part.height, part.width};
  }

  // Allocates the windows, after peek(sample) has passed each header to `take_header`.
  const Batch& add_output(const RunContext::SampleTask& peek) {
    ctx_.for_each_sample_in_parallel(peek, [](int64_t) { return kHeaderCost; });
    options_.wide = wants_16_bits();
    if (options_.wide && !ctx_.args().has("dtype")) warn_of_mixed_depths(ctx_, headers_);
    return ctx_.add_output({options_.wide ? DType::kUint16 : DType::kUint8, 3, "HWC"},
                           [&](int64_t i) {
                             return Shape{windows_[i].height, windows_[i].width,
                                          decoded_shape(headers_[i], options_).channels};
                           });
  }

  // Gives each decoded window its place in an image of the full size, whose other pixels nobody
  // reads, and which therefore do not exist.
  void finish_output() const {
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

  // From the pixels as the file stores them to the output.
  AffineMap map(int64_t i) const {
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

  // Decodes into `images`, which is in host memory, the samples that are not empty there.
  void decode_on_host(const Batch& images) const {
    std::vector<Omission> omissions(ctx_.size());
    ctx_.for_each_sample_in_parallel(
        [&](int64_t i) {
          omissions[i] =
              decode_window(file(i), headers_[i], options_, windows_[i],
                            {images.data<uint8_t>(i), static_cast<size_t>(images.bytes(i))});
        },
        // A byte of a file takes far longer than a byte of its image.
        [&](int64_t i) {
          return images.bytes(i) == 0 ? 0 : images.bytes(i) + 16 * file(i).size();
        });
    warn_of_omissions(ctx_, omissions);
    int64_t decoded = 0;
    ctx_.for_each_sample([&](int64_t i) { decoded += images.bytes(i) != 0; });
    ctx_.count("host_decoded", decoded);
  }

 private:
  bool wants_16_bits() const {
    if (ctx_.args().has("dtype")) return ctx_.args().dtype("dtype") == DType::kUint16;
    return options_.type == OutputType::kAnyData &&
           std::ranges::count(headers_, 16, &ImageHeader::bit_depth) != 0;
  }

  RunContext& ctx_;
  DecodeOptions options_;
  ViewOf view_of_;
  std::vector<ImageHeader> headers_;
  std::vector<Rect> views_;    // What the output shows of each upright image,
  std::vector<Rect> windows_;  // and the part of that which is decoded.
};

void run_cpu(RunContext& ctx, Decoding& decoding) {
  decoding.decode_on_host(decoding.add_output([&](int64_t i) {
    decoding.take_header(i, peek_image(decoding.file(i), decoding.options()));
  }));
  ctx.count("gpu_decoded", 0);
}

void decode_and_upload(RunContext& ctx, const Decoding& decoding,
                       const std::vector<int64_t>& samples, const Batch& output) {
  if (samples.empty()) return;
  Work& work = ctx.work();
  std::vector<Shape> shapes(ctx.size(), Shape::zeros(output.rank()));
  for (const int64_t i : samples) shapes[i] = output.shape(i);
  const Batch staged = Batch::allocate(output.type(), shapes, MemoryKind::kPinned, work.gpu());
  decoding.decode_on_host(staged);
  // Neighbours lie back to back on both sides, so each run of them is one copy.
  for (auto first = samples.begin(); first != samples.end();) {
    auto end = first + 1;
    while (end != samples.end() && *end == end[-1] + 1) ++end;
    pack(staged.select({first, end}), output.data(*first), MemoryKind::kDevice, work);
    first = end;
  }
}

void run_gpu(RunContext& ctx, Decoding& decoding) {
  Work scratch = ctx.work().nested();

  // The files travel while their headers are read.
  bool any_jpeg = false;
  ctx.for_each_sample([&](int64_t i) { any_jpeg = any_jpeg || jpeg::matches(decoding.file(i)); });
  Batch files = any_jpeg ? copy_of(ctx.input(), MemoryKind::kDevice, scratch) : Batch();
  jpeg::GpuDecoding kernels(ctx.size(), scratch);
  const DecodeOptions& options = decoding.options();
  std::vector<uint8_t> prepared(ctx.size());
  const Batch& output = decoding.add_output([&](int64_t i) {
    const FileBytes file = decoding.file(i);
    std::optional<jpeg::Frame> frame;
    const ImageHeader header =
        jpeg::matches(file) ? jpeg::peek_frame(file, frame) : peek_image(file, options);
    const Rect& window = decoding.take_header(i, header);
    if (!frame) return;
    kernels.prepare(i, {.frame = &*frame,
                        .file = files.data<uint8_t>(i),
                        .output_type = options.type,
                        .orientation = options.orientation_of(header),
                        .window = stored_window(header, options, window)});
    prepared[i] = 1;
  });

  std::vector<int64_t> on_gpu;
  std::vector<int64_t> on_host;
  ctx.for_each_sample(
      [&](int64_t i) { (prepared[i] != 0 && !options.wide ? on_gpu : on_host).push_back(i); });
  kernels.start(on_gpu, output);
  decode_and_upload(ctx, decoding, on_host, output);
  jpeg::GpuDecoding::Unfinished left = kernels.wait();
  files = Batch();
  scratch.finish();

  if (options.allow_truncated) {
    left.flagged.insert(left.flagged.end(), left.truncated.begin(), left.truncated.end());
    std::ranges::sort(left.flagged);
    left.truncated.clear();
  }
  ctx.for_each_sample([&](int64_t i) {
    if (std::ranges::binary_search(left.truncated, i)) jpeg::refuse_as_truncated(decoding.file(i));
  });
  decode_and_upload(ctx, decoding, left.flagged, output);
  ctx.count("gpu_decoded",
            std::ssize(on_gpu) - std::ssize(left.flagged) - std::ssize(left.truncated));
  ctx.count("host_decoded", 0);
  on_host.insert(on_host.end(), left.flagged.begin(), left.flagged.end());
  warn_of_host_decoding(ctx, on_host, options.wide);
}

}  // namespace

Schema decoder_schema(const char* name, const char* doc, const char* output_doc) {
  return Schema(name, doc)
      .input(encoded_input())
      .output({.name = "images", .doc = output_doc})
      .output(matrix_output("the image as it is stored, before it is turned upright,"))
      .args(decoding_args())
      .arg(depth_arg())
      .arg(return_matrix_arg())
      .check(check_args)
      .makes_window();
}

void decode_images(RunContext& ctx, ViewOf view_of) {
  Decoding decoding(ctx, std::move(view_of));
  (ctx.on_gpu() ? run_gpu : run_cpu)(ctx, decoding);
  decoding.finish_output();
  add_matrices(ctx, [&](int64_t i) { return decoding.map(i); });
}

}  // namespace feedline
