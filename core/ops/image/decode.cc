#include <algorithm>
#include <optional>
#include <vector>

#include "codec/image.h"
#include "codec/jpeg/gpu_decoder.h"
#include "codec/jpeg/host.h"
#include "data/copy.h"
#include "ops/image/encoded.h"

namespace feedline {
namespace {

void check_args(const GivenArgs& args);
void run_cpu(RunContext& ctx);
void run_gpu(RunContext& ctx);

const Registration kDecodeImage(
    Schema("decoders.image",
           "Decodes JPEG, PNG, WebP, TIFF, BMP, GIF and PNM files to the pixels that Pillow gives "
           "after exif_transpose and convert. The content decides the format. The GPU decodes "
           "baseline JPEG itself; other files are decoded on the host and uploaded, with the same "
           "result.")
        .input(encoded_input())
        .output({.name = "images", .doc = "HWC images."})
        .args(decoding_args())
        .arg({.name = "dtype",
              .type = ArgType::kDType,
              .doc = "Pins the element type of any_data, which otherwise is uint16 for a batch "
                     "with a 16-bit file and uint8 for the rest. As uint16, 8-bit values are "
                     "unchanged; as uint8, 16-bit values keep their high byte.",
              .choices = {"uint8", "uint16"}})
        .check(check_args)
        .cpu(run_cpu)
        .gpu(run_gpu));

void check_args(const GivenArgs& args) {
  require(!args.has("dtype") || args.values.dtype("dtype") == DType::kUint8 ||
              decode_options_from(args.values).type == OutputType::kAnyData,
          "argument 'dtype' is uint16, which needs output_type any_data; other images are uint8");
}

// The files of one batch on their way to the output.
class Decoding {
 public:
  explicit Decoding(RunContext& ctx)
      : ctx_(ctx), options_(decode_options_from(ctx.args())), headers_(ctx.size()) {
    check_encoded(ctx.input());
  }

  const DecodeOptions& options() const { return options_; }
  const ImageHeader& header(int64_t i) const { return headers_[i]; }

  FileBytes file(int64_t i) const { return file_in(ctx_.input(), i); }

  // Reads each header with peek(sample), and allocates the images.
  template <class Peek>
  const Batch& add_output(Peek peek) {
    std::vector<DecodedShape> shapes(ctx_.size());
    ctx_.for_each_sample_in_parallel(
        [&](int64_t i) {
          const ImageHeader header = peek(i);
          shapes[i] = decoded_shape(header, options_);
          headers_[i] = header;
        },
        [](int64_t) { return kHeaderCost; });
    options_.wide = wants_16_bits();
    return ctx_.add_output(
        {options_.wide ? DType::kUint16 : DType::kUint8, 3, "HWC"},
        [&](int64_t i) { return Shape{shapes[i].height, shapes[i].width, shapes[i].channels}; });
  }

  // Decodes into `images`, which is in host memory, the samples that are not empty there.
  void decode_on_host(const Batch& images) const {
    ctx_.for_each_sample_in_parallel(
        [&](int64_t i) {
          decode_image(file(i), headers_[i], options_,
                       {images.data<uint8_t>(i), static_cast<size_t>(images.bytes(i))});
        },
        // A byte of a file takes far longer than a byte of its image.
        [&](int64_t i) {
          return images.bytes(i) == 0 ? 0 : images.bytes(i) + 16 * file(i).size();
        });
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
  std::vector<ImageHeader> headers_;
};

void run_cpu(RunContext& ctx) {
  Decoding decoding(ctx);
  decoding.decode_on_host(
      decoding.add_output([&](int64_t i) { return peek_image(decoding.file(i)); }));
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

void run_gpu(RunContext& ctx) {
  Decoding decoding(ctx);
  Work scratch = ctx.work().nested();

  // The files travel while their headers are read.
  bool any_jpeg = false;
  ctx.for_each_sample([&](int64_t i) { any_jpeg = any_jpeg || jpeg::matches(decoding.file(i)); });
  Batch files = any_jpeg ? copy_of(ctx.input(), MemoryKind::kDevice, scratch) : Batch();
  std::vector<std::optional<jpeg::Frame>> frames(ctx.size());
  const Batch& output = decoding.add_output([&](int64_t i) {
    const FileBytes file = decoding.file(i);
    return jpeg::matches(file) ? jpeg::peek_frame(file, frames[i]) : peek_image(file);
  });

  const DecodeOptions& options = decoding.options();
  std::vector<jpeg::Request> requests;
  std::vector<int64_t> on_gpu;
  std::vector<int64_t> on_host;
  ctx.for_each_sample([&](int64_t i) {
    if (!frames[i] || options.wide) {
      on_host.push_back(i);
      return;
    }
    on_gpu.push_back(i);
    requests.push_back({.frame = &*frames[i],
                        .file = files.data<uint8_t>(i),
                        .output = output.data<uint8_t>(i),
                        .output_type = options.type,
                        .orientation = options.orientation_of(decoding.header(i))});
  });
  const jpeg::GpuDecoding kernels(requests, scratch);
  decode_and_upload(ctx, decoding, on_host, output);
  const std::vector<bool> accepted = kernels.wait();
  files = Batch();
  scratch.finish();

  std::vector<int64_t> flagged;
  for (size_t k = 0; k < on_gpu.size(); ++k) {
    if (!accepted[k]) flagged.push_back(on_gpu[k]);
  }
  decode_and_upload(ctx, decoding, flagged, output);
  ctx.count("gpu_decoded", std::ssize(on_gpu) - std::ssize(flagged));
  ctx.count("host_decoded", 0);
}

}  // namespace
}  // namespace feedline
