// What `mix` has drawn for a batch, and the code that carries it out on either device.
#pragma once

#include <vector>

#include "op/run_context.h"
#include "ops/common/divisor.h"

namespace feedline::mixing {

// A sample is seen as rows: those of all its frames and planes, each with its interleaved channels.
struct Rows {
  int64_t elements = 0;  // Of the sample.
  Divisor length;
  Divisor per_plane;
};

// What a sample takes from its partner: a share of every element or, if its own weight is 1, the
// elements in a box. The box's columns count the elements of a row.
struct Blend {
  double weight = 1;  // Of the sample's own element.
  int64_t top = 0;
  int64_t bottom = 0;
  int64_t left = 0;
  int64_t right = 0;
};

// Two samples that are each other's partners, so that each is read only once. They may be the same.
struct Pair {
  int64_t first_sample;
  const std::byte* in[2];
  std::byte* out[2];
  Blend blends[2];
};

// The soft label of one sample.
struct Target {
  float* out;
  int64_t own_class;
  int64_t partners_class;
  float own_weight;
  float partners_weight;
};

struct Smoothing {
  int64_t num_classes;
  float on;
  float off;
};

// The samples are not empty, and are uint8 or floats.
void blend_pairs(RunContext& ctx, const std::vector<Pair>& pairs, const Rows& rows, DType dtype);

void write_targets(RunContext& ctx, const std::vector<Target>& targets, Smoothing smoothing);

}  // namespace feedline::mixing
