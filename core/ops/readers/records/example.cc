#include "ops/readers/records/example.h"

#include <cstring>

#include "base/error.h"

namespace feedline {
namespace {

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

[[noreturn]] void fail_malformed(const char* cause) {
  fail(Status::kBadData, "the record is no Example message: ", cause);
}

uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes[0]);
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  fail_malformed("a number does not end");
}

std::string_view take_bytes(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) fail_malformed("a field's length reaches beyond its message");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

struct Field {
  uint64_t number;
  uint64_t type;
  std::string_view bytes = {};  // Of its value, without a length.
};

Field take_field(std::string_view& message) {
  const uint64_t tag = take_varint(message);
  Field field = {tag >> 3, tag & 7};
  if (field.number == 0) fail_malformed("a field has the number 0");
  if (field.type == kVarint) {
    const std::string_view start = message;
    take_varint(message);
    field.bytes = start.substr(0, start.size() - message.size());
  } else if (field.type == kDelimited) {
    const uint64_t size = take_varint(message);
    field.bytes = take_bytes(message, size);
  } else if (field.type == kFixed32 || field.type == kFixed64) {
    field.bytes = take_bytes(message, field.type == kFixed32 ? 4 : 8);
  } else {
    fail_malformed("a field has an unknown type");
  }
  return field;
}

// Calls `visit` with the number and the bytes of each field that may be a message.
template <class Visit>
void for_each_delimited(std::string_view message, const Visit& visit) {
  while (!message.empty()) {
    const Field field = take_field(message);
    if (field.type == kDelimited) visit(field.number, field.bytes);
  }
}

// Numbers may be packed into one field, or have a field each.
void add_values(std::string_view list, FeatureValues& values) {
  while (!list.empty()) {
    auto [number, type, bytes] = take_field(list);
    if (number != 1) continue;
    if (values.kind == FeatureKind::kString && type == kDelimited) {
      values.strings.push_back(bytes);
    } else if (values.kind == FeatureKind::kInt && (type == kDelimited || type == kVarint)) {
      while (!bytes.empty()) values.integers.push_back(static_cast<int64_t>(take_varint(bytes)));
    } else if (values.kind == FeatureKind::kFloat && (type == kDelimited || type == kFixed32) &&
               bytes.size() % sizeof(float) == 0) {
      const size_t before = values.floats.size();
      values.floats.resize(before + bytes.size() / sizeof(float));
      if (!bytes.empty()) std::memcpy(&values.floats[before], bytes.data(), bytes.size());
    } else {
      fail_malformed("a list holds a value of another type");
    }
  }
}

}  // namespace

// Example's field 1 is a Features, whose field 1 is a map: entries with a key and a value.
void for_each_feature(std::string_view example,
                      const std::function<void(std::string_view, std::string_view)>& visit) {
  const auto visit_entry = [&](uint64_t number, std::string_view entry) {
    if (number != 1) return;
    std::string_view name;
    std::string_view feature;
    for_each_delimited(entry, [&](uint64_t part, std::string_view bytes) {
      if (part == 1) name = bytes;
      if (part == 2) feature = bytes;
    });
    visit(name, feature);
  };
  for_each_delimited(example, [&](uint64_t number, std::string_view features) {
    if (number == 1) for_each_delimited(features, visit_entry);
  });
}

FeatureValues values_in(std::string_view feature) {
  FeatureValues values;
  for_each_delimited(feature, [&](uint64_t number, std::string_view list) {
    if (number > static_cast<uint64_t>(FeatureKind::kInt)) return;
    const auto kind = static_cast<FeatureKind>(number);
    if (kind != values.kind) values = {kind};
    add_values(list, values);
  });
  return values;
}

}  // namespace feedline
