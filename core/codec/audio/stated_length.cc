#include "codec/audio/stated_length.h"

#include <algorithm>
#include <charconv>
#include <string_view>

#include "codec/audio/tags.h"
#include "codec/bytes.h"

namespace feedline {
namespace {

// Where a number lies in a file.
struct Field {
  size_t offset;
  size_t size;
  bool big_endian;

  uint64_t read(FileBytes file) const {
    uint64_t value = 0;
    for (size_t i = 0; i < size; ++i) value |= uint64_t{file[offset + i]} << shift_of(i);
    return value;
  }

  // It saturates.
  Patch set_to(uint64_t value) const {
    value = std::min(value, UINT64_MAX >> (64 - 8 * size));
    Patch patch = {static_cast<int64_t>(offset), std::vector<uint8_t>(size)};
    for (size_t i = 0; i < size; ++i) patch.bytes[i] = static_cast<uint8_t>(value >> shift_of(i));
    return patch;
  }

  size_t shift_of(size_t byte) const { return 8 * (big_endian ? size - 1 - byte : byte); }
};

// A format that is a row of chunks, each with a name, a length and its content.
struct Container {
  std::string_view magic;
  size_t first_chunk = 12;
  size_t name_size = 4;
  size_t length_size = 4;
  bool big_endian = false;
  size_t alignment = 2;
  size_t counted_header = 0;  // The bytes of a chunk's header that its length includes.
  std::string_view sample_chunk = "data";
  size_t preamble = 0;  // The bytes of that chunk that come before the samples.

  size_t header_size() const { return name_size + length_size; }
  Field length_at(size_t chunk) const { return {chunk + name_size, length_size, big_endian}; }
  size_t aligned(size_t offset) const { return (offset + alignment - 1) / alignment * alignment; }

  // Where the chunk's content ends, or nothing if these bytes are no whole chunk.
  std::optional<size_t> end_of(FileBytes file, size_t chunk) const {
    if (chunk + header_size() > file.size()) return std::nullopt;
    const uint64_t length = length_at(chunk).read(file) - counted_header;
    if (length > file.size() - chunk - header_size()) return std::nullopt;
    return chunk + header_size() + length;
  }
};

constexpr Container kContainers[] = {
    {.magic = "RIFF"},
    {.magic = "RF64"},
    {.magic = "RIFX", .big_endian = true},
    {.magic = "FORM", .big_endian = true, .sample_chunk = "SSND", .preamble = 8},
    {.magic = "riff",
     .first_chunk = 40,
     .name_size = 16,
     .length_size = 8,
     .alignment = 8,
     .counted_header = 24},
    {.magic = "caff",
     .first_chunk = 8,
     .length_size = 8,
     .big_endian = true,
     .alignment = 1,
     .preamble = 4},
};

// Where the named chunks from `at` on end. Writers differ in whether they pad an odd length.
size_t skip_chunks(FileBytes file, const Container& container, size_t at) {
  const auto end_of_named_chunk = [&](size_t chunk) {
    const std::optional<size_t> end = container.end_of(file, chunk);
    if (!end) return end;
    const std::string_view name = as_text(file.subspan(chunk, 4));
    const bool printable = std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; });
    return printable && name != container.magic && name != container.sample_chunk ? end
                                                                                  : std::nullopt;
  };
  while (true) {
    std::optional<size_t> end = end_of_named_chunk(container.aligned(at));
    if (!end) end = end_of_named_chunk(at);
    if (!end) return at;
    at = *end;
  }
}

// The samples begin at `start`, and `length` counts them along with `overhead` other bytes.
SampleChunk judge(FileBytes file, size_t start, Field length, size_t overhead,
                  const Container* container) {
  // Programs that write to a pipe state about 2 GiB, or more.
  constexpr uint64_t kLeastPlaceholder = 0x7f00'0000;
  constexpr size_t kMostStrayBytes = 64;
  const FileBytes rest = file.subspan(start);
  const uint64_t stated = std::max<uint64_t>(length.read(file), overhead) - overhead;
  SampleChunk to_the_end = {rest, length.set_to(rest.size() + overhead)};
  if (stated > rest.size()) {
    if (stated >= kLeastPlaceholder) return to_the_end;
    // Some count a byte of padding that they do not write.
    return {rest, to_the_end.patch,
            stated > rest.size() + 1 ? Omission::kMissingAudio : Omission::kNone};
  }
  const size_t end = start + stated;
  const FileBytes unexplained =
      file.subspan(container != nullptr ? skip_chunks(file, *container, end) : end);
  if (stated == 0 && unexplained.size() == rest.size()) return to_the_end;
  const bool goes_on = unexplained.size() > kMostStrayBytes && !is_tag_or_padding(unexplained);
  return {rest.first(stated), {}, goes_on ? Omission::kUncountedAudio : Omission::kNone};
}

std::optional<SampleChunk> find_in_chunks(FileBytes file, const Container& container) {
  constexpr uint64_t kMpegTag = 0x50;
  constexpr uint64_t kMp3Tag = 0x55;
  bool holds_mpeg = false;
  std::optional<Field> long_length;
  for (size_t at = container.first_chunk; at + container.header_size() <= file.size();) {
    const FileBytes chunk = file.subspan(at);
    const size_t content = at + container.header_size();
    if (starts_with(chunk, container.sample_chunk) && content + container.preamble <= file.size()) {
      SampleChunk found =
          judge(file, content + container.preamble, long_length.value_or(container.length_at(at)),
                container.counted_header + container.preamble, &container);
      found.holds_mpeg = holds_mpeg;
      return found;
    }
    const std::optional<size_t> end = container.end_of(file, at);
    if (!end) break;
    if (starts_with(chunk, "fmt ") && *end >= content + 2) {
      const uint64_t tag = Field{content, 2, container.big_endian}.read(file);
      holds_mpeg = tag == kMpegTag || tag == kMp3Tag;
    }
    if (starts_with(chunk, "ds64") && container.magic == "RF64" && *end >= content + 16) {
      long_length = Field{content + 8, 8, false};
    }
    at = container.aligned(*end);
  }
  return std::nullopt;
}

std::optional<SampleChunk> find_in_au(FileBytes file) {
  constexpr size_t kHeaderSize = 24;
  if (file.size() < kHeaderSize) return std::nullopt;
  const bool big_endian = starts_with(file, ".snd");
  const uint64_t start = Field{4, 4, big_endian}.read(file);
  if (start > file.size()) return std::nullopt;
  return judge(file, start, {8, 4, big_endian}, 0, nullptr);
}

}  // namespace

std::optional<SampleChunk> find_sample_chunk(FileBytes file) {
  for (const Container& container : kContainers) {
    if (starts_with(file, container.magic)) return find_in_chunks(file, container);
  }
  if (starts_with(file, ".snd") || starts_with(file, "dns.")) return find_in_au(file);
  return std::nullopt;
}

// The length is the low 36 bits of this field of the stream's first block.
FlacLength find_flac_length(FileBytes file) {
  constexpr Field kField = {21, 5, true};
  constexpr uint64_t kLengthBits = (uint64_t{1} << 36) - 1;
  if (file.size() < kField.offset + kField.size || (file[4] & 0x7f) != 0) return {};
  const uint64_t field = kField.read(file);
  return FlacLength{static_cast<int64_t>(field & kLengthBits), kField.set_to(field & ~kLengthBits)};
}

int64_t find_sphere_length(FileBytes file) {
  constexpr std::string_view kKey = "\nsample_count -i ";
  const std::string_view header = as_text(file).substr(0, 1024);
  const size_t at = header.find(kKey);
  int64_t frames = 0;
  if (header.starts_with("NIST_1A") && at != std::string_view::npos) {
    std::from_chars(header.data() + at + kKey.size(), header.data() + header.size(), frames);
  }
  return frames;
}

}  // namespace feedline
