#include "ops/readers/records/framing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "base/byte_order_mark.h"
#include "base/crc32c.h"
#include "base/error.h"
#include "base/host_device.h"

namespace feedline {
namespace {

template <class Number>
Number number_at(std::string_view bytes, size_t offset) {
  Number number = 0;
  std::memcpy(&number, bytes.data() + offset, sizeof(number));
  return number;
}

// Empty at the end of the file.
std::string read_header(ByteStream& stream, int64_t size) {
  std::string header;
  const int64_t found = stream.append(header, size);
  if (found != 0 && found < size) fail(Status::kBadData, "the file ends within a record's header");
  return header;
}

void move_over(ByteStream& stream, const std::string& header, int64_t count, std::string* frame) {
  if (frame != nullptr && stream.may_have(count)) {
    frame->reserve(frame->size() + header.size() + std::min(count, kMostBytesOnTrust));
    frame->append(header);
  }
  if (!stream.may_have(count) ||
      (frame != nullptr ? stream.append(*frame, count) : stream.skip(count)) < count) {
    fail(Status::kBadData, "its length field reaches beyond the end of the file, which may be ",
         "truncated");
  }
}

// The two whole numbers of each line that is not blank.
std::vector<std::array<int64_t, 2>> pairs_in(std::string_view text, const char* expected) {
  constexpr std::string_view kBlanks = " \t\r";
  std::vector<std::array<int64_t, 2>> pairs;
  text = without_byte_order_mark(text);
  for (int64_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.find_first_not_of(kBlanks) == std::string_view::npos) continue;
    bool is_sound = true;
    for (int64_t& value : pairs.emplace_back()) {
      line.remove_prefix(std::min(line.find_first_not_of(kBlanks), line.size()));
      const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), value);
      is_sound = is_sound && error == std::errc() && value >= 0;
      line.remove_prefix(end - line.data());
    }
    if (!is_sound || line.find_first_not_of(kBlanks) != std::string_view::npos) {
      fail(Status::kBadData, "line ", number, " is not ", expected);
    }
  }
  return pairs;
}

namespace tfrecord {

constexpr int64_t kHeaderSize = 12;
constexpr int64_t kChecksumSize = 4;

uint32_t checksum_of(std::string_view bytes) { return std::rotr(crc32c(bytes), 15) + 0xA282EAD8; }

bool has_header(std::string_view bytes) {
  return bytes.size() >= kHeaderSize &&
         checksum_of(bytes.substr(0, 8)) == number_at<uint32_t>(bytes, 8);
}

int64_t length_in(std::string_view header) {
  if (!has_header(header)) {
    fail(Status::kBadData, "the checksum of its length is wrong, so the file is damaged there or ",
         "is no TFRecord file");
  }
  const auto length = number_at<uint64_t>(header, 0);
  if (length > kMostStreamedBytes) {
    fail(Status::kBadData, "its length field says ", length, " bytes, but a record may have ",
         kMostStreamedBytes);
  }
  return static_cast<int64_t>(length);
}

bool next_frame(ByteStream& stream, std::string* frame) {
  const std::string header = read_header(stream, kHeaderSize);
  if (header.empty()) return false;
  move_over(stream, header, length_in(header) + kChecksumSize, frame);
  return true;
}

std::string_view record_in(std::span<char> frame) {
  const std::string_view bytes(frame.data(), frame.size());
  const int64_t length = length_in(bytes);
  if (kHeaderSize + length + kChecksumSize > std::ssize(bytes)) {
    fail(Status::kBadData, "its length field says ", length, " bytes, more than the index does");
  }
  const std::string_view record = bytes.substr(kHeaderSize, length);
  if (checksum_of(record) != number_at<uint32_t>(bytes, kHeaderSize + length)) {
    fail(Status::kBadData, "the record's checksum is wrong");
  }
  return record;
}

std::vector<Extent> parse_index(std::string_view text) {
  std::vector<Extent> frames;
  for (const auto [offset, size] : pairs_in(text, "a record's offset and size")) {
    frames.push_back({offset, size});
  }
  return frames;
}

}  // namespace tfrecord

namespace recordio {

constexpr uint32_t kMagic = 0xCED7230A;
constexpr int64_t kHeaderSize = 8;

struct Part {
  int64_t length;
  bool is_last;
};

bool has_header(std::string_view bytes) {
  return bytes.size() >= kHeaderSize && number_at<uint32_t>(bytes, 0) == kMagic;
}

// The top three bits are 0 for a whole record, and 1, 2 and 3 for its first, middle and last part.
Part part_in(std::string_view header, bool is_first) {
  if (!has_header(header)) {
    fail(Status::kBadData, "its magic number is wrong, so the file is damaged there or is no ",
         "RecordIO file");
  }
  const auto word = number_at<uint32_t>(header, 4);
  const uint32_t kind = word >> 29;
  if (kind > 3 || is_first != (kind < 2)) fail(Status::kBadData, "its parts are out of order");
  return {word & ((1 << 29) - 1), kind == 0 || kind == 3};
}

bool next_frame(ByteStream& stream, std::string* frame) {
  const int64_t start = stream.position();
  for (bool is_first = true;; is_first = false) {
    const std::string header = read_header(stream, kHeaderSize);
    if (header.empty() && is_first) return false;
    if (header.empty()) fail(Status::kBadData, "the file ends within a record");
    const Part part = part_in(header, is_first);
    if (stream.position() - start + part.length > kMostStreamedBytes) {
      fail(Status::kBadData, "it has more than ", kMostStreamedBytes, " bytes");
    }
    move_over(stream, header, round_up(part.length, 4), frame);
    if (part.is_last) return true;
  }
}

// A later part moves up to just after its magic number, which belongs to the record.
std::string_view record_in(std::span<char> frame) {
  std::string_view rest(frame.data(), frame.size());
  size_t size = 0;
  for (bool is_first = true;; is_first = false) {
    const Part part = part_in(rest, is_first);
    rest.remove_prefix(kHeaderSize);
    if (part.length > std::ssize(rest)) {
      fail(Status::kBadData, "its length field says ", part.length,
           " bytes, more than the index does");
    }
    char* const record = frame.data() + kHeaderSize;
    if (!is_first) {
      std::memcpy(record + size, &kMagic, sizeof(kMagic));
      size += sizeof(kMagic);
      std::memmove(record + size, rest.data(), part.length);
    }
    size += part.length;
    if (part.is_last) return {record, size};
    rest.remove_prefix(std::min<size_t>(round_up(part.length, 4), rest.size()));
  }
}

std::vector<Extent> parse_index(std::string_view text) {
  std::vector<Extent> frames;
  for (const auto [key, offset] : pairs_in(text, "a record's key and offset")) {
    frames.push_back({offset, -1});
  }
  std::ranges::sort(frames, {}, &Extent::offset);
  return frames;
}

}  // namespace recordio

bool looks_like_zlib(std::string_view head) {
  return head.size() >= 2 && head[0] == 0x78 && (0x7800 + static_cast<uint8_t>(head[1])) % 31 == 0;
}

}  // namespace

const Framing kTfRecordFraming = {tfrecord::has_header, tfrecord::next_frame, tfrecord::record_in,
                                  tfrecord::parse_index};
const Framing kRecordIoFraming = {recordio::has_header, recordio::next_frame, recordio::record_in,
                                  recordio::parse_index};

// A plain file's first length may well look like the start of a compressed one.
void detect_compression(ByteStream& stream, const Framing& framing) {
  if (framing.begins_file(stream.head())) return;
  if (stream.looks_like_gzip() || looks_like_zlib(stream.head())) stream.start_inflating();
}

}  // namespace feedline
