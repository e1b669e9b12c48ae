// Pipeline options.
#pragma once

#include <span>

#include "op/arg_spec.h"

namespace feedline {

enum class LastBatch : uint8_t { kPartial, kDrop, kPad };

constexpr int kMaxThreads = 1024;
constexpr int kMaxDeviceId = 1023;

struct Options {
  int64_t batch_size;
  int num_threads;
  int device_id;  // -1 is the current device.
  int64_t seed;
  int prefetch_queue_depth;
  int64_t input_queue_depth;
  bool set_affinity;
  LastBatch last_batch;
  bool skip_bad_samples;
  bool optimize;
  bool debug;
};

std::span<const ArgSpec> option_specs();

// In canonical form; refuses what is unknown or out of range.
Args checked_options(const Args& given);

// From checked options. Throws without `batch_size`.
Options parse_options(const Args& given);

}  // namespace feedline
