#include "ops/image/gather.h"

#include <array>

namespace feedline {
namespace {

// `move_line(channel, in, out, count)` makes the part of a line that comes from the input, where a
// line is one channel of one row, and `in` is the index of its first input element.
template <class Word, class MoveLine>
void for_each_line(const Gather& sample, const Channel* channels, const MoveLine& move_line) {
  const auto& [frames, height, width, channel_count] = sample.extents;
  const ImageAxes& in = sample.in_strides;
  const ImageAxes& out = sample.out_strides;
  for (int64_t frame = 0; frame < frames; ++frame) {
    for (int64_t y = 0; y < height; ++y) {
      for (int64_t c = 0; c < channel_count; ++c) {
        Word* line =
            reinterpret_cast<Word*>(sample.out) + frame * out.frames + y * out.y + c * out.channels;
        const auto fill = [&](int64_t from, int64_t to) {
          for (int64_t x = from; x < to; ++x) line[x * out.x] = static_cast<Word>(channels[c].fill);
        };
        if (y < sample.from_y || y >= sample.to_y || c >= sample.to_channel) {
          fill(0, width);
          continue;
        }
        fill(0, sample.from_x);
        move_line(c, frame * in.frames + (y - sample.from_y) * in.y + c * in.channels,
                  line + sample.from_x * out.x, sample.to_x - sample.from_x);
        fill(sample.to_x, width);
      }
    }
  }
}

// Sets each output element to `map(channel)(input element)`.
template <class In, class Word, class Map>
void map_elements(const Gather& sample, const Channel* channels, Map map) {
  for_each_line<Word>(sample, channels, [&](int64_t c, int64_t at, Word* out, int64_t count) {
    const In* in = reinterpret_cast<const In*>(sample.in) + at;
    const int64_t in_step = sample.in_strides.x;
    const int64_t out_step = sample.out_strides.x;
    const auto map_channel = map(c);
#pragma GCC unroll 4
    for (int64_t x = 0; x < count; ++x) out[x * out_step] = map_channel(in[x * in_step]);
  });
}

template <class Word>
void copy(const Gather& sample, const Channel* channels) {
  const int64_t pixel = sample.extents.channels;
  const bool whole_rows =
      sample.in_strides.x == pixel && sample.out_strides.x == pixel && sample.to_channel == pixel;
  if (!whole_rows) {
    return map_elements<Word, Word>(sample, channels, [](int64_t) { return std::identity(); });
  }
  for_each_line<Word>(sample, channels, [&](int64_t c, int64_t at, Word* out, int64_t count) {
    if (c == 0) std::copy_n(reinterpret_cast<const Word*>(sample.in) + at, count * pixel, out);
  });
}

// A byte has so few values that a table per channel replaces the division and the conversion,
// which leaves this bound by its stores.
template <class Word>
void look_up(const Gather& sample, const Channel* channels, const ValueMap& conversion) {
  std::vector<std::array<Word, kByteValues>> tables(sample.to_channel);
  for (int64_t c = 0; c < sample.to_channel; ++c) {
    for (int value = 0; value < kByteValues; ++value) {
      tables[c][value] = static_cast<Word>(bits_as(conversion.to, conversion(value, channels[c])));
    }
  }
  map_elements<uint8_t, Word>(sample, channels, [&](int64_t c) {
    return [table = tables[c].data()](uint8_t value) { return table[value]; };
  });
}

bool is_rgb_to_planar_floats(const Gather& sample, const ValueMap& conversion) {
  return conversion.from == DType::kUint8 && conversion.to == DType::kFloat32 &&
         sample.to_channel == 3 && sample.in_strides.channels == 1 &&
         std::abs(sample.in_strides.x) == 3 && sample.out_strides.x == 1;
}

void normalize_rgb(const Gather& sample, const Channel* channels, const ValueMap& conversion) {
  for_each_line<uint32_t>(sample, channels, [&](int64_t c, int64_t at, uint32_t* out, int64_t n) {
    if (c != 0) return;
    normalize_pixels(reinterpret_cast<const uint8_t*>(sample.in) + at, sample.in_strides.x < 0, n,
                     channels, conversion, reinterpret_cast<float*>(out),
                     sample.out_strides.channels);
  });
}

void load_line(DType dtype, const std::byte* in, int64_t at, int64_t step, std::span<float> line) {
  visit_dtype(dtype, [&]<class T>(T) {
    const T* first = reinterpret_cast<const T*>(in) + at;
    for (int64_t x = 0; x < std::ssize(line); ++x) line[x] = convert<float>(first[x * step]);
  });
}

void store_line(std::span<const float> line, DType dtype, void* out, int64_t step) {
  visit_dtype(dtype, [&]<class T>(T) {
    T* first = static_cast<T*>(out);
    for (int64_t x = 0; x < std::ssize(line); ++x) first[x * step] = convert<T>(line[x]);
  });
}

// Each line passes through floats, so that the code grows with the types and not with their pairs.
template <class Word>
void compute(const Gather& sample, const Channel* channels, ValueMap conversion) {
  std::vector<float> line(sample.to_x - sample.from_x);
  for_each_line<Word>(sample, channels, [&](int64_t c, int64_t at, Word* out, int64_t) {
    load_line(conversion.from, sample.in, at, sample.in_strides.x, line);
    const Channel channel = channels[c];
    for (float& value : line) value = conversion(value, channel);
    store_line(line, conversion.to, out, sample.out_strides.x);
  });
}

}  // namespace

void gather_on_host(const Gather& sample, const Channel* channels, const ValueMap& conversion) {
  if (is_rgb_to_planar_floats(sample, conversion))
    return normalize_rgb(sample, channels, conversion);
  const int64_t pixels = sample.extents.frames * sample.extents.y * sample.extents.x;
  visit_word(size_of(conversion.to), [&]<class Word>(Word) {
    if (conversion.copies) {
      copy<Word>(sample, channels);
    } else if (conversion.from == DType::kUint8 && pixels > kByteValues) {
      look_up<Word>(sample, channels, conversion);
    } else {
      compute<Word>(sample, channels, conversion);
    }
  });
}

}  // namespace feedline
