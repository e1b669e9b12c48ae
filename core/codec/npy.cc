#include "codec/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <set>
#include <utility>

#include "base/error.h"
#include "data/words.h"

namespace feedline::npy {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLongestQuote = 40;

constexpr std::pair<std::string_view, DType> kTypeCodes[] = {
    {"b1", DType::kBool},    {"u1", DType::kUint8},   {"u2", DType::kUint16},
    {"u4", DType::kUint32},  {"u8", DType::kUint64},  {"i1", DType::kInt8},
    {"i2", DType::kInt16},   {"i4", DType::kInt32},   {"i8", DType::kInt64},
    {"f2", DType::kFloat16}, {"f4", DType::kFloat32}, {"f8", DType::kFloat64}};

// Reads the Python literal that describes the array, such as
// {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class Description {
 public:
  explicit Description(std::string_view text) : rest_(text) {}

  Header parse() {
    std::set<std::string_view> keys;
    expect("{");
    for_each_item_until("}", [&] {
      const std::string_view key = quoted();
      expect(":");
      parse_value(key);
      keys.insert(key);
    });
    if (keys.size() != 3) damaged("'descr', 'fortran_order' and 'shape'");
    return header_;
  }

 private:
  [[noreturn]] void damaged(std::string_view expected) const {
    fail(Status::kBadData, "the .npy header is damaged: expected ", expected, " before '",
         rest_.substr(0, kLongestQuote), "'");
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) damaged(token);
  }

  template <class Parse>
  void for_each_item_until(std::string_view closing, Parse parse_item) {
    while (!accept(closing)) {
      parse_item();
      if (!accept(",")) return expect(closing);
    }
  }

  std::string_view quoted() {
    const std::string_view quote = accept("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  void parse_value(std::string_view key) {
    if (key == "descr") {
      parse_dtype();
    } else if (key == "fortran_order") {
      header_.fortran_order = accept("True");
      if (!header_.fortran_order) expect("False");
    } else if (key == "shape") {
      header_.shape = {};
      expect("(");
      for_each_item_until(")", [&] { parse_extent(); });
    } else {
      damaged("a known key");
    }
  }

  void parse_dtype() {
    const std::string_view descr = accept("[") ? "a structure" : quoted();
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto* known = std::ranges::find(kTypeCodes, code, [](auto row) { return row.first; });
    if (known == std::end(kTypeCodes)) {
      fail(Status::kBadData, "the array's dtype is ", descr.substr(0, kLongestQuote),
           ", expected bool, an integer, float16, float32 or float64");
    }
    header_.dtype = known->second;
    header_.big_endian = descr.starts_with('>');
  }

  void parse_extent() {
    int64_t extent = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), extent);
    if (error != std::errc() || extent < 0) damaged("an extent");
    rest_ = {end, rest_.end()};
    accept("L");  // As Python 2 wrote it.
    if (header_.shape.rank() == kMaxRank) {
      fail(Status::kBadData, "the array has more than ", kMaxRank, " dimensions");
    }
    header_.shape.push_back(extent);
  }

  std::string_view rest_;
  Header header_;
};

void check_size(const Header& header, int64_t file_size) {
  // Zeros do not excuse the other extents, whose products are the strides.
  double bound = 1;
  for (const int64_t extent : header.shape) bound *= std::max<double>(extent, 1);
  if (bound > 0x1p50) fail(Status::kBadData, "the array's shape ", header.shape, " is too large");
  if (header.data_bytes() > file_size - header.data_offset) {
    fail(Status::kBadData, "the file is truncated: ", header.dtype, " of shape ", header.shape,
         " takes ", header.data_bytes(), " bytes, but ", file_size - header.data_offset,
         " follow the header");
  }
}

// Halves the longest axis until a block fits the cache on both sides, since what is contiguous on
// one is scattered on the other.
template <class Word>
void copy_block(const Word* from, const Shape& from_strides, Word* to, const Shape& to_strides,
                Shape block) {
  constexpr int64_t kSmallBlock = 4096;
  const int last = block.rank() - 1;
  const int64_t volume = block.volume();
  if (volume <= kSmallBlock) {
    for (int64_t row = 0; row < volume / block[last]; ++row) {
      const Word* source = from;
      Word* target = to;
      for (int64_t axis = 0, rest = row; axis < last; rest /= block[axis++]) {
        source += rest % block[axis] * from_strides[axis];
        target += rest % block[axis] * to_strides[axis];
      }
      for (int64_t i = 0; i < block[last]; ++i) target[i] = source[i * from_strides[last]];
    }
    return;
  }
  const auto axis =
      static_cast<int>(std::ranges::max_element(std::as_const(block)) - block.begin());
  const int64_t whole = block[axis];
  const int64_t half = whole / 2;
  block[axis] = half;
  copy_block(from, from_strides, to, to_strides, block);
  block[axis] = whole - half;
  copy_block(from + half * from_strides[axis], from_strides, to + half * to_strides[axis],
             to_strides, block);
}

}  // namespace

Header parse_header(std::string_view start, int64_t file_size) {
  if (start.empty()) fail(Status::kBadData, "the file is empty");
  if (!start.starts_with(kMagic)) {
    fail(Status::kBadData, "it is not a .npy file",
         start.starts_with("PK") ? "; if it is a .npz archive, unzip it" : "");
  }
  const auto byte = [&](size_t at) -> int64_t {
    if (at >= start.size()) fail(Status::kBadData, "the file is truncated within its header");
    return static_cast<uint8_t>(start[at]);
  };
  if (byte(6) < 1 || byte(6) > 3 || byte(7) != 0) {
    fail(Status::kBadData, "the .npy version is ", byte(6), '.', byte(7), ", expected 1.0 to 3.0");
  }
  const int64_t preamble = byte(6) == 1 ? 10 : 12;
  int64_t length = 0;
  for (int64_t at = preamble - 1; at >= 8; --at) length = length << 8 | byte(at);
  if (preamble + length > kMostHeaderBytes) {
    fail(Status::kBadData, "the .npy header has ", preamble + length, " bytes; the limit is ",
         kMostHeaderBytes);
  }
  byte(preamble + length - 1);
  Header header = Description(start.substr(preamble, length)).parse();
  header.data_offset = preamble + length;
  header.fortran_order = header.fortran_order && header.shape.rank() > 1;
  check_size(header, file_size);
  return header;
}

void to_row_major(const Header& header, const std::byte* from, std::byte* to) {
  const Shape& shape = header.shape;
  if (shape.volume() == 0) return;
  Shape from_strides = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) from_strides[axis] = shape.volume(0, axis);
  visit_word(size_of(header.dtype), [&]<class Word>(Word) {
    copy_block(reinterpret_cast<const Word*>(from), from_strides, reinterpret_cast<Word*>(to),
               dense_strides(shape, 1), shape);
  });
}

void to_native_values(const Header& header, std::byte* data) {
  if (!header.big_endian && header.dtype != DType::kBool) return;
  visit_word(size_of(header.dtype), [&]<class Word>(Word) {
    for (Word& word : std::span(reinterpret_cast<Word*>(data), header.shape.volume())) {
      word = header.dtype == DType::kBool ? word != 0
                                          : __builtin_bswap64(word) >> (64 - 8 * sizeof(Word));
    }
  });
}

}  // namespace feedline::npy
