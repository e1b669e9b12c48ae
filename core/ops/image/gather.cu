#include <cstring>

#include "device/launch.cuh"
#include "ops/common/bands.cuh"
#include "ops/image/gather.h"

namespace feedline {
namespace {

// The height of a band, so that each thread has several loads in flight.
constexpr int kRows = 8;

FDL_HOST_DEVICE Bands bands_of(const Gather& sample) {
  return {sample.extents.frames, static_cast<int32_t>(sample.extents.y), kRows};
}

// One channel of one column of a band: a thread's unit of work. Offsets are in elements.
struct Column {
  int64_t in;
  int64_t in_step;
  int64_t out;
  int64_t out_step;
  unsigned read;     // A bit for each row that comes from the input,
  unsigned written;  // and for each that is in the output.
};

// The bits of the rows from `from` up to `to`, as far as a band has them.
__device__ unsigned row_bits(int32_t from, int32_t to) {
  const auto below = [](int32_t row) { return (1U << min(max(row, 0), kRows)) - 1; };
  return below(to) & ~below(from);
}

template <class In, class Value>
__device__ void load(const Gather& sample, const Column& column, Value (&values)[kRows]) {
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const In* in = reinterpret_cast<const In*>(sample.in) + (column.in + row * column.in_step);
    values[row] = (column.read >> row & 1) != 0 ? convert<Value>(*in) : Value();
  }
}

template <class Out, class Value>
__device__ void store(const Gather& sample, const Column& column, const Value (&values)[kRows],
                      uint64_t fill_bits) {
  Out fill;
  memcpy(static_cast<void*>(&fill), &fill_bits, sizeof fill);
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const Out value = (column.read >> row & 1) != 0 ? convert<Out>(values[row]) : fill;
    Out* out = reinterpret_cast<Out*>(sample.out) + (column.out + row * column.out_step);
    if ((column.written >> row & 1) != 0) *out = value;
  }
}

template <class Move>
__device__ void for_each_column(const Gather& sample, const Channel* channels, const Move& move) {
  const ImageAxes& in = sample.in_strides;
  const ImageAxes& out = sample.out_strides;
  const Bands bands = bands_of(sample);
  for_each_band(bands, [&](int64_t frame, int32_t y) {
    const unsigned read = row_bits(sample.from_y - y, sample.to_y - y);
    const unsigned written = row_bits(0, bands.rows - y);
    const int64_t in_row = frame * in.frames + (y - sample.from_y) * in.y;
    const int64_t out_row = frame * out.frames + y * out.y;
    for (int32_t x = threadIdx.x; x < sample.extents.x; x += kBandThreads) {
      Column column = {.in = in_row + (x - sample.from_x) * in.x,
                       .in_step = in.y,
                       .out = out_row + x * out.x,
                       .out_step = out.y,
                       .read = x >= sample.from_x && x < sample.to_x ? read : 0,
                       .written = written};
#pragma unroll 1
      for (int32_t c = 0; c < sample.extents.channels; ++c) {
        if (c == sample.to_channel) column.read = 0;
        move(column, channels[sample.channels + c]);
        column.in += in.channels;
        column.out += out.channels;
      }
    }
  });
}

template <class Word>
__global__ void __launch_bounds__(kBandThreads, kLeastBandBlocks)
    copy(const Gather* samples, const Channel* channels) {
  const Gather sample = samples[blockIdx.y];
  for_each_column(sample, channels, [&](const Column& column, Channel channel) {
    Word words[kRows];
    load<Word>(sample, column, words);
    store<Word>(sample, column, words, channel.fill);
  });
}

// Bound by its stores, which a planar output takes in whole lines, and nearly as much by
// instruction issue. Switching on the types once for each column costs a seventh of the time, and
// leaves one kernel for all their pairs.
__global__ void __launch_bounds__(kBandThreads, kLeastBandBlocks)
    normalize(const Gather* samples, const Channel* channels, ValueMap conversion) {
  const Gather sample = samples[blockIdx.y];
  for_each_column(sample, channels, [&](const Column& column, Channel channel) {
    float values[kRows];
    visit_dtype(conversion.from, [&](auto zero) { load<decltype(zero)>(sample, column, values); });
#pragma unroll
    for (float& value : values) value = conversion(value, channel);
    visit_dtype(conversion.to,
                [&](auto zero) { store<decltype(zero)>(sample, column, values, channel.fill); });
  });
}

}  // namespace

void gather_on_stream(const std::vector<Gather>& samples, const std::vector<Channel>& channels,
                      const ValueMap& conversion, Work& work) {
  int64_t most_bands = 0;
  for (const Gather& sample : samples) most_bands = std::max(most_bands, bands_of(sample).count());
  if (most_bands == 0) return;
  const dim3 grid = grid_for_bands(most_bands, samples.size());
  const Gather* device_samples = work.upload(samples);
  const Channel* device_channels = work.upload(channels);
  if (conversion.copies) {
    visit_word(size_of(conversion.to), [&](auto zero) {
      launch<copy<decltype(zero)>>(grid, kBandThreads, work.stream(), device_samples,
                                   device_channels);
    });
  } else {
    launch<normalize>(grid, kBandThreads, work.stream(), device_samples, device_channels,
                      conversion);
  }
}

}  // namespace feedline
