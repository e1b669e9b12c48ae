// Reading the JSON that users store: strictly, and with its format and version checked.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace feedline {

struct Format {
  const char* name;
  int version;  // The latest.
};

// Refuses repeated members and deep nesting.
OwnedJson parse_json(std::string_view text);

// The same, and refuses another format and a later version.
OwnedJson parse_document(std::string_view text, Format format);

// An object's members, read by name and type. A null member is an absent one.
class Members {
 public:
  Members(const Json& json, const std::vector<std::string>& known);

  // An absent member is an empty one.
  std::string string(const char* key) const { return get(key, Json::value_t::string); }
  const Json& array(const char* key) const { return get(key, Json::value_t::array); }
  const Json& object(const char* key) const { return get(key, Json::value_t::object); }

  // A required whole number, small enough to count on from.
  int64_t count(const char* key) const;

 private:
  const Json& get(const char* key, Json::value_t type) const;

  const Json& json_;
};

}  // namespace feedline
