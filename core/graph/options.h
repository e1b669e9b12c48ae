// Pipeline options.
#pragma once

#include <span>

#include "dataset/order_options.h"
#include "op/arg_spec.h"

namespace feedline {

// Which failed samples are left out instead of failing their iteration.
enum class Skipping : uint8_t { kNone, kBad, kBadAndUnfit };

constexpr int kMaxThreads = 1024;
constexpr int kMaxDeviceId = 1023;

struct Options {
  int64_t batch_size;
  int num_threads;  // 0 if the pipeline is to choose.
  int device_id;    // -1 is the current device.
  int64_t seed;
  int prefetch_queue_depth;
  int64_t input_queue_depth;
  bool set_affinity;
  LastBatch last_batch;
  Skipping skipping;
  int64_t max_skipped;
  int64_t max_pixels;      // 0 if there is no such limit.
  int64_t max_gpu_memory;  // Likewise.
  bool optimize;
  bool debug;
  OrderOptions order;
  bool allow_changed_graph;
};

std::span<const ArgSpec> option_specs();

// In canonical form; refuses what is unknown or out of range.
Args checked_options(const Args& given);

// From checked options. Throws without `batch_size`.
Options parse_options(const Args& given);

}  // namespace feedline
