#include "graph/document.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace feedline {
namespace {

// Refuses a repeated member, of which the parser would keep the last, and nesting deep enough to
// overflow the stack.
class StrictParsing {
 public:
  bool operator()(int depth, Json::parse_event_t event, const Json& parsed) {
    constexpr int kDeepest = 16;
    constexpr size_t kMostMembers = 1024;  // An ordered object is searched from its start.
    require(depth <= kDeepest, "it is nested more than ", kDeepest, " levels deep");
    if (event == Json::parse_event_t::object_start) keys_.emplace_back();
    if (event == Json::parse_event_t::object_end) keys_.pop_back();
    if (event == Json::parse_event_t::key) {
      const auto& key = parsed.get_ref<const std::string&>();
      require(keys_.back().insert(key).second, "the member '", key, "' is given twice");
      require(keys_.back().size() <= kMostMembers, "an object has more than ", kMostMembers,
              " members");
    }
    return true;
  }

 private:
  std::vector<std::set<std::string>> keys_;  // Of the objects that are open.
};

}  // namespace

Json parse_document(std::string_view text, Format format) {
  Json json;
  try {
    json = Json::parse(text, StrictParsing(), true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    fail(Status::kInvalidArgument, error.what());
  }
  // Before the members are looked at: a later version may have others.
  require(json.contains("format") && json["format"] == format.name, "'format' must be \"",
          format.name, "\"");
  require(json.contains("version") && json["version"].is_number(), "'version' must be a number");
  require(json["version"] == format.version, "the format version is ", json["version"].dump(),
          ", but this release of Feedline reads up to ", format.version);
  return json;
}

Members::Members(const Json& json, const std::vector<std::string>& known) : json_(json) {
  require(json.is_object(), "found ", json.type_name(), ", expected an object");
  for (const auto& [key, value] : json.items()) {
    if (std::ranges::count(known, key) != 0) continue;
    fail(Status::kInvalidArgument, "unknown member '", key, "'", suggestion(key, known));
  }
}

const Json& Members::get(const char* key, Json::value_t type) const {
  // Never destroyed, as an exit handler may still read a document.
  static const auto& kinds = *new std::array<Json, 3>{Json::object(), Json::array(), ""};
  const Json& empty = *std::ranges::find(kinds, type, &Json::type);
  const auto it = json_.find(key);
  if (it == json_.end() || it->is_null()) return empty;
  require(it->type() == type, "'", key, "' is ", it->type_name(), ", expected ", empty.type_name());
  return *it;
}

int64_t Members::count(const char* key) const {
  const auto it = json_.find(key);
  require(it != json_.end() && it->is_number_unsigned() && it->get<uint64_t>() <= uint64_t{1} << 62,
          "'", key, "' must be a whole number from 0 to 2^62");
  return *it;
}

}  // namespace feedline
