// decoders.inflate.
#define ZLIB_CONST
#include <lz4.h>
#include <zlib.h>

#include <memory>

#include "op/common_args.h"
#include "ops/bytes/samples.h"

namespace feedline {
namespace {

// The limit for one chunk, both compressed and inflated, as the libraries count in 32 bits.
constexpr int64_t kMostChunkBytes = INT32_MAX;

// Neither format can shrink data more, so a shape that says otherwise gets no memory.
constexpr int64_t kHighestRatio = 1032;

constexpr int64_t kInflatingCost = 16;

// A zlib or gzip stream. Gzip files may have been joined end to end.
class Inflater {
 public:
  explicit Inflater(std::string_view chunk) {
    constexpr int kEitherHeader = 32;
    if (inflateInit2(&stream_, MAX_WBITS + kEitherHeader) != Z_OK) throw std::bad_alloc();
    stream_.next_in = reinterpret_cast<const Bytef*>(chunk.data());
    stream_.avail_in = chunk.size();
  }
  ~Inflater() { inflateEnd(&stream_); }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  // It gives less than `room` only at the end.
  int64_t read(std::byte* to, int64_t room) {
    stream_.next_out = reinterpret_cast<Bytef*>(to);
    stream_.avail_out = room;
    while (stream_.avail_out > 0 && !ended_) {
      const int result = inflate(&stream_, Z_NO_FLUSH);
      if (result == Z_MEM_ERROR) throw std::bad_alloc();
      if (result != Z_OK && result != Z_STREAM_END) {
        fail(Status::kBadData, "cannot inflate it as gzip or zlib: ",
             stream_.msg != nullptr ? stream_.msg : "it is cut short");
      }
      ended_ = result == Z_STREAM_END && stream_.avail_in == 0;
      if (result == Z_STREAM_END && !ended_) inflateReset(&stream_);
    }
    return room - stream_.avail_out;
  }

 private:
  z_stream stream_ = {};
  bool ended_ = false;
};

std::vector<std::byte> inflate_all(std::string_view chunk) {
  constexpr int64_t kStep = 64 << 10;
  Inflater inflater(chunk);
  std::vector<std::byte> bytes;
  for (int64_t got = kStep; got == kStep;) {
    const int64_t size = std::ssize(bytes);
    bytes.resize(size + kStep);
    got = inflater.read(&bytes[size], kStep);
    bytes.resize(size + got);
    if (size + got > kMostChunkBytes) {
      fail(Status::kBadData, "it inflates to more than ", kMostChunkBytes, " bytes");
    }
  }
  return bytes;
}

void inflate_into(std::string_view chunk, bool is_lz4, std::byte* to, int64_t size) {
  int64_t got = 0;
  if (is_lz4) {
    got = LZ4_decompress_safe(chunk.data(), reinterpret_cast<char*>(to),
                              static_cast<int>(chunk.size()), static_cast<int>(size));
    if (got < 0 && chunk.starts_with("\x04\x22\x4D\x18")) {
      fail(Status::kBadData, "it is an LZ4 frame, expected a bare block, as from ",
           "lz4.block.compress(data, store_size=False)");
    }
    if (got < 0) {
      fail(Status::kBadData, "it is no LZ4 block, or it inflates to more than the ", size,
           " bytes of 'shape' and 'dtype'");
    }
  } else {
    Inflater inflater(chunk);
    got = inflater.read(to, size);
    if (std::byte extra; inflater.read(&extra, 1) > 0) {
      fail(Status::kBadData, "it inflates to more than the ", size,
           " bytes of 'shape' and 'dtype'");
    }
  }
  if (got == size) return;
  fail(Status::kBadData, "it inflates to ", got, " bytes, but 'shape' and 'dtype' make ", size);
}

// Where the chunks lie in a sample. Without either argument the sample is one chunk.
std::vector<std::string_view> chunks_of(std::string_view sample, const Numbers& offsets,
                                        const Numbers& sizes, int64_t i) {
  const auto starts = offsets ? offsets.list(i) : std::span<const double>();
  const auto lengths = sizes ? sizes.list(i) : std::span<const double>();
  require(!offsets || !sizes || starts.size() == lengths.size(), "argument 'chunk_offsets' has ",
          starts.size(), " values, but 'chunk_sizes' has ", lengths.size());
  const size_t count = offsets || sizes ? std::max(starts.size(), lengths.size()) : 1;
  const auto total = static_cast<double>(sample.size());
  std::vector<std::string_view> chunks;
  double end = 0;
  for (size_t k = 0; k < count; ++k) {
    const double start = offsets ? starts[k] : end;
    end = sizes ? start + lengths[k] : k + 1 < count ? starts[k + 1] : total;
    if (start > end || end > total || end - start > kMostChunkBytes) {
      fail(Status::kBadData, "chunk ", k, " runs from byte ", static_cast<int64_t>(start), " to ",
           static_cast<int64_t>(end), " of the sample's ", sample.size());
    }
    chunks.push_back(sample.substr(static_cast<size_t>(start), static_cast<size_t>(end - start)));
  }
  return chunks;
}

void normalize_bools(const Batch& output, int64_t i) {
  if (output.dtype() != DType::kBool) return;
  for (uint8_t& byte : std::span(output.data<uint8_t>(i), output.bytes(i)))
    byte = byte != 0 ? 1 : 0;
}

void inflate_to_any_length(RunContext& ctx) {
  const DType dtype = ctx.args().dtype("dtype");
  std::vector<std::vector<std::byte>> inflated(ctx.size());
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) {
        inflated[i] = inflate_all(chunks_of(bytes_of(ctx.input(), i), {}, {}, i)[0]);
      },
      [&](int64_t i) { return 1 + kInflatingCost * ctx.input().bytes(i); });
  const Batch& output = ctx.add_output({dtype, 1, ctx.args().string("layout")}, [&](int64_t i) {
    if (inflated[i].size() % size_of(dtype) != 0) {
      fail(Status::kBadData, "it inflates to ", inflated[i].size(),
           " bytes, expected a multiple of ", size_of(dtype), " for ", dtype);
    }
    return Shape{std::ssize(inflated[i]) / size_of(dtype)};
  });
  ctx.for_each_sample_in_parallel([&](int64_t i) {
    std::ranges::copy(inflated[i], output.data(i));
    normalize_bools(output, i);
  });
}

SampleType type_of(RunContext& ctx, bool is_sequence) {
  const Args& args = ctx.args();
  SampleType type = {args.dtype("dtype"), 0, args.string("layout")};
  type.rank = common_count(ctx, "shape").value_or(static_cast<int>(type.layout.size()));
  if (is_sequence && !type.layout.empty()) type.layout.insert(0, args.string("sequence_axis_name"));
  type.rank += is_sequence ? 1 : 0;
  validate(type);
  return type;
}

void run(RunContext& ctx) {
  check_bytes(ctx.input(), "compressed bytes");
  const Numbers shapes = ctx.numbers("shape");
  if (!shapes) return inflate_to_any_length(ctx);
  const Numbers offsets = ctx.numbers("chunk_offsets");
  const Numbers sizes = ctx.numbers("chunk_sizes");
  const bool is_sequence = offsets || sizes;
  const SampleType type = type_of(ctx, is_sequence);
  std::vector<std::vector<std::string_view>> chunks(ctx.size());
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    chunks[i] = chunks_of(bytes_of(ctx.input(), i), offsets, sizes, i);
    const Shape each = shape_from(shapes.list(i));
    const int64_t bytes = each.volume() * size_of(type.dtype);
    for (const std::string_view chunk : chunks[i]) {
      if (bytes <= std::min(kMostChunkBytes, kHighestRatio * std::ssize(chunk))) continue;
      fail(Status::kBadData, "a chunk of ", chunk.size(), " bytes cannot inflate to the ", bytes,
           " of 'shape' and 'dtype'");
    }
    Shape shape = is_sequence ? Shape{std::ssize(chunks[i])} : Shape();
    for (const int64_t extent : each) shape.push_back(extent);
    return shape;
  });
  const bool is_lz4 = ctx.args().string("algorithm") == "LZ4";
  ctx.for_each_sample_in_parallel([&](int64_t i) {
    const int64_t count = std::ssize(chunks[i]);
    for (int64_t k = 0; k < count; ++k) {
      const int64_t size = output.bytes(i) / count;
      inflate_into(chunks[i][k], is_lz4, output.data(i) + k * size, size);
    }
    normalize_bools(output, i);
  });
}

void check_args(const GivenArgs& given) {
  const bool has_chunks = given.has("chunk_offsets") || given.has("chunk_sizes");
  require(given.has("shape") || (given.values.string("algorithm") != "LZ4" && !has_chunks),
          "argument 'shape' is required for LZ4, and with chunks");
  require(given.values.string("sequence_axis_name").size() == 1,
          "argument 'sequence_axis_name' must be one letter");
}

ArgSpec chunks_arg(const char* name, const char* doc) {
  return {.name = name,
          .type = ArgType::kInt,
          .doc = doc,
          .per_sample = true,
          .min_count = 0,
          .max_count = kAnyCount,
          .min = 0,
          .max = kLargestIndex};
}

const Registration kInflate(
    Schema("decoders.inflate",
           "Decompresses each sample into an array. A sample of several chunks gives an array with "
           "a first axis for them. A size other than `shape` makes a bad sample.")
        .input(text_input("data", "The compressed bytes, as uint8."))
        .output({.name = "data", .doc = "The arrays."})
        .arg({.name = "algorithm",
              .type = ArgType::kString,
              .doc = "`LZ4` is a bare block, with no frame or size. `gzip` and `zlib` each take "
                     "both of those formats, and check their checksums.",
              .default_value = "LZ4",
              .choices = {"LZ4", "gzip", "zlib"}})
        .arg(integers_arg("shape",
                          "The shape of one inflated chunk. Without it, which LZ4 and chunks do "
                          "not allow, the result has one axis of any length.",
                          0, kMostChunkBytes, true))
        .arg(dtype_arg("What the inflated bytes are taken as.", "uint8"))
        .arg(chunks_arg("chunk_offsets",
                        "Where each chunk starts. By default they lie back to back."))
        .arg(chunks_arg("chunk_sizes",
                        "The bytes of each chunk. By default each ends where the next starts."))
        .arg({.name = "layout",
              .type = ArgType::kString,
              .doc = "The layout of one inflated chunk.",
              .default_value = ""})
        .arg({.name = "sequence_axis_name",
              .type = ArgType::kString,
              .doc = "The letter of the chunks' axis, if there is a layout.",
              .default_value = "F"})
        .arg({.name = "check_output_size",
              .type = ArgType::kBool,
              .doc = "Does nothing, as sizes are always checked.",
              .default_value = false})
        .check(check_args)
        .cpu(run));

}  // namespace
}  // namespace feedline
