// What the operators that read text, or whole files, into arrays share.
#pragma once

#include <string_view>

#include "op/run_context.h"

namespace feedline {

inline InputSpec text_input(const char* name, const char* doc) {
  return {.name = name, .doc = doc, .on_host = true};
}

// `what` is such as "text", for the message.
inline void check_bytes(const Batch& input, const char* what) {
  if (input.dtype() == DType::kUint8) return;
  fail(Status::kWrongType, "the input is ", input.dtype(), ", expected ", what, " as uint8");
}

inline std::string_view bytes_of(const Batch& input, int64_t sample) {
  return {input.data<char>(sample), static_cast<size_t>(input.bytes(sample))};
}

// Adds an output of uint8 and rank 1. The texts must last until it returns.
inline void add_text_output(RunContext& ctx,
                            const std::function<std::string_view(int64_t)>& text_of) {
  const Batch& output =
      ctx.add_output({DType::kUint8, 1}, [&](int64_t i) { return Shape{std::ssize(text_of(i))}; });
  ctx.for_each_sample([&](int64_t i) { std::ranges::copy(text_of(i), output.data<char>(i)); });
}

inline ArgSpec ndim_arg() {
  return {.name = "ndim",
          .type = ArgType::kInt,
          .doc =
              "The rank that every sample must have. By default that of the batch's samples, "
              "which must agree.",
          .min = 0,
          .max = kMaxRank};
}

}  // namespace feedline
