// Picks some fields out of a small JSON document, without building the document.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "codec/number.h"
#include "data/shape.h"

namespace feedline {

constexpr size_t kDeepestJson = 64;

struct JsonField {
  enum class Kind : uint8_t {
    kMissing,
    kNull,
    kText,
    kNumbers,  // One number or bool, or lists of them that form an array.
    kOther,
  };

  Kind kind = Kind::kMissing;
  std::string text;  // For kOther, what it is, such as "an object".
  std::vector<ExactNumber> numbers;
  Shape shape;

  bool is_absent() const { return kind == Kind::kMissing || kind == Kind::kNull; }

  // What it is, to follow "the field is".
  std::string description() const;
};

struct JsonFields {
  std::vector<JsonField> fields;  // One for each path.
  std::string some_names;         // The first few of the document's own members, for a message.
};

// A path is members' names and list indices with dots between them, or "" for the whole document.
// Of two members with one name, the last counts. NaN, which Python writes, is null. Fails with
// kBadData.
JsonFields find_json_fields(std::string_view document, std::span<const std::string> paths);

}  // namespace feedline
