// The image files of one batch on their way to a decoder's output.
#pragma once

#include <chrono>
#include <vector>

#include "codec/image.h"
#include "ops/image/decode.h"
#include "ops/image/matrix.h"

namespace feedline {

class Decoding {
 public:
  Decoding(RunContext& ctx, ViewOf view_of);

  // `wide` is known only once the headers have been read.
  const DecodeOptions& options() const { return options_; }

  FileBytes file(int64_t i) const;
  const ImageHeader& header(int64_t i) const { return headers_[i]; }

  // What is to be decoded of the upright image.
  const Rect& window(int64_t i) const { return windows_[i]; }

  // Calls peek(sample) in parallel, which passes that sample's header to `take_header`.
  void read_headers(const RunContext::SampleTask& peek);
  void take_header(int64_t i, const ImageHeader& header);

  // Allocates the windows.
  const Batch& add_output() const;
  int64_t output_bytes() const;

  // Decodes into `images`, which is in host memory, the samples that are not empty there. Returns
  // how long the slowest took.
  std::chrono::microseconds decode_on_host(const Batch& images) const;

  // Replaces the windows if the arguments ask for what no codec gives: YCbCr, or another type.
  void convert_output() const;

  // Gives each decoded window its place in an image of the full size, whose other pixels nobody
  // reads, and which therefore do not exist.
  void finish_output() const;

  // From the pixels as the file stores them to the output.
  AffineMap map(int64_t i) const;

 private:
  bool wants_16_bits() const;
  Shape window_shape(int64_t i) const;

  RunContext& ctx_;
  DecodeOptions options_;
  ViewOf view_of_;
  std::vector<ImageHeader> headers_;
  std::vector<Rect> views_;    // What the output shows of each upright image,
  std::vector<Rect> windows_;  // and the part of that which is decoded.
};

}  // namespace feedline
