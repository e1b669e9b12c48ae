// The audio operators' inner loops on the CPU, with the instruction set chosen at run time. No
// result depends on it: there are no fused multiply-adds, and every sum has a fixed order.
#pragma once

#include <cstdint>
#include <span>

namespace feedline {

struct Conversion;
struct Decibels;
struct Projection;
struct Quantizer;
struct RegionSearch;
struct SincFilter;

void read_amplitudes(const Conversion& job, int channel, int64_t first, int64_t count, float* to);

constexpr int kExactParts = 16;

// The output frames from `first` on. `window` holds the input from the start of that frame on. With
// an exact filter, both hold kExactParts parts of the clip, interleaved.
void apply_filter(const SincFilter& filter, const float* window, int64_t first,
                  std::span<float> to);

double largest_power(const RegionSearch& search);

void quantize_powers(const RegionSearch& search, const Quantizer& quantizer, int64_t first,
                     int64_t count, int64_t* to);

void project_on_host(const Projection& job);

void to_decibels(const Decibels& job);

}  // namespace feedline
