// What the operators that take image files have in common.
#pragma once

#include <vector>

#include "codec/image.h"
#include "op/run_context.h"

namespace feedline {

// Reading a header takes about as long as touching this many bytes.
constexpr int64_t kHeaderCost = 4 << 10;

inline FileBytes file_in(const Batch& files, int64_t i) {
  return {files.data<uint8_t>(i), static_cast<size_t>(files.bytes(i))};
}

// `output_type`, `adjust_orientation` and `allow_truncated`.
std::vector<ArgSpec> decoding_args();
DecodeOptions decode_options_from(const Args& args);

// What the codecs are to give for a choice of `output_type`. For "ycbcr" that is RGB.
OutputType output_type_named(std::string_view name);

}  // namespace feedline
