#include "parquet_footer.h"

#include <arrow/buffer.h>
#include <parquet/file_reader.h>

#include <cstring>

#include "base/error.h"
#include "bridge.h"

namespace feedline::tables {
namespace {

constexpr size_t kDeepestSchema = 256;

// Thrift's compact protocol, as far as it takes to find each schema element's number of children.
class FooterWalk {
 public:
  explicit FooterWalk(std::string_view bytes) : rest_(bytes) {}

  void check_schema() {
    constexpr int kSchemaField = 2;
    for_each_field([&](int16_t field, int type) {
      field == kSchemaField&& type == kList ? walk_elements() : skip(type, 0);
    });
  }

 private:
  enum Type : uint8_t {
    kTrue = 1,
    kFalse,
    kByte,
    kI16,
    kI32,
    kI64,
    kDouble,
    kBinary,
    kList,
    kSet,
    kMap,
    kStruct
  };

  static void require_sound(bool condition) {
    if (!condition) fail(Status::kBadData, "it is damaged: its footer cannot be read");
  }

  std::string_view take(uint64_t count) {
    require_sound(count <= rest_.size());
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  uint8_t byte() { return take(1)[0]; }

  uint64_t varint() {
    uint64_t number = 0;
    for (int shift = 0;; shift += 7) {
      require_sound(shift < 64);
      const uint8_t next = byte();
      number |= uint64_t{next & 127U} << shift;
      if (next < 128) return number;
    }
  }

  int32_t integer() {
    const auto zigzag = static_cast<uint32_t>(varint());
    return static_cast<int32_t>(zigzag >> 1 ^ -(zigzag & 1));
  }

  // The number of items, and their type.
  std::pair<uint64_t, int> list_header() {
    const uint8_t header = byte();
    return {header >> 4 == 15 ? varint() : header >> 4, header & 15};
  }

  template <class Visit>
  void for_each_field(const Visit& visit) {
    int16_t field = 0;
    for (uint8_t header = byte(); (header & 15) != 0; header = byte()) {
      field = static_cast<int16_t>(header >> 4 == 0 ? integer() : field + (header >> 4));
      const int type = header & 15;
      if (type != kTrue && type != kFalse) visit(field, type);  // Those have no further bytes.
    }
  }

  // Parquet has no maps.
  void skip(int type, int depth) {
    constexpr int kDeepestValue = 64;
    require_sound(depth < kDeepestValue && type >= kTrue && type <= kStruct && type != kMap);
    if (type == kStruct) {
      for_each_field([&](int16_t, int member) { skip(member, depth + 1); });
    } else if (type == kList || type == kSet) {
      const auto [count, item] = list_header();
      for (uint64_t i = 0; i < count; ++i) skip(item, depth + 1);
    } else if (type >= kI16 && type <= kI64) {
      varint();
    } else if (type == kBinary) {
      take(varint());
    } else {
      take(type == kDouble ? 8 : 1);
    }
  }

  // They list the tree depth first.
  void walk_elements() {
    constexpr int kChildrenField = 5;
    std::vector<int32_t> children_to_come;  // Of each group around the next element.
    for (uint64_t left = list_header().first; left > 0; --left) {
      int32_t children = 0;
      for_each_field([&](int16_t field, int type) {
        if (field != kChildrenField || type != kI32) return skip(type, 0);
        children = integer();
      });
      while (!children_to_come.empty() && children_to_come.back() == 0) children_to_come.pop_back();
      if (!children_to_come.empty()) --children_to_come.back();
      if (children > 0) children_to_come.push_back(children);
      if (children_to_come.size() > kDeepestSchema) {
        fail(Status::kBadData, "its schema is nested more than ", kDeepestSchema, " levels deep");
      }
    }
  }

  std::string_view rest_;
};

// Looks at what Arrow reads, which costs a remote file no further request. Arrow reads the file's
// end, which gives the footer's length, and then the whole footer if that was not within it.
class CheckingInput : public ArrowInput {
 public:
  using ArrowInput::ArrowInput;
  using ArrowInput::ReadAt;

  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t count) override {
    std::shared_ptr<arrow::Buffer> buffer = value_of(ArrowInput::ReadAt(position, count));
    const std::string_view bytes(*buffer);
    if (footer_start_ < 0 && bytes.size() >= 8 && bytes.ends_with("PAR1")) {
      uint32_t length = 0;
      std::memcpy(&length, bytes.end() - 8, sizeof length);
      footer_start_ = position + std::ssize(bytes) - 8 - length;
    }
    if (footer_start_ >= position)
      FooterWalk(bytes.substr(footer_start_ - position)).check_schema();
    return buffer;
  }

 private:
  int64_t footer_start_ = -1;
};

}  // namespace

std::shared_ptr<parquet::FileMetaData> read_footer(const File& file) {
  return parquet::ReadMetaData(std::make_shared<CheckingInput>(file));
}

}  // namespace feedline::tables
