#include "graph/document.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace feedline {
namespace {

// Takes the parser's events. The library's own receiver would keep the last of two equal members,
// nest deep enough to overflow the stack, and free a half-built document without emptying it.
class StrictBuilder {
 public:
  explicit StrictBuilder(Json& root) : next_(&root) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& value) { return add(value); }
  bool binary(Json::binary_t& /*value*/) { return false; }
  bool start_object(size_t /*size*/) { return add(Json::value_t::object); }
  bool start_array(size_t /*size*/) { return add(Json::value_t::array); }
  bool end_object() { return end_array(); }
  bool end_array() {
    open_.pop_back();
    return true;
  }

  bool key(std::string& key) {
    constexpr size_t kMostMembers = 1024;  // An ordered object is searched from its start.
    Json& object = *open_.back();
    require(!object.contains(key), "the member '", key, "' is given twice");
    require(object.size() < kMostMembers, "an object has more than ", kMostMembers, " members");
    next_ = &object[key];
    return true;
  }

  bool parse_error(size_t /*offset*/, const std::string& /*token*/, const Json::exception& error) {
    fail(Status::kInvalidArgument, error.what());
  }

 private:
  bool add(Json value) {
    constexpr size_t kDeepest = 16;
    require(open_.size() <= kDeepest, "it is nested more than ", kDeepest, " levels deep");
    if (!open_.empty() && open_.back()->is_array()) next_ = &open_.back()->emplace_back();
    next_->swap(value);
    if (next_->is_structured()) open_.push_back(next_);
    return true;
  }

  std::vector<Json*> open_;  // The arrays and objects around the next value.
  Json* next_;
};

bool looks_like_file_name(std::string_view text) {
  constexpr size_t kLongest = 255;
  return text.size() <= kLongest && text.find_first_of("./") != std::string_view::npos &&
         text.find_first_of("{}\"\n") == std::string_view::npos;
}

}  // namespace

OwnedJson parse_json(std::string_view text) {
  OwnedJson document = nullptr;
  StrictBuilder builder(*document);
  Json::sax_parse(text, &builder, Json::input_format_t::json, true, /*ignore_comments=*/true);
  return document;
}

OwnedJson parse_document(std::string_view text, Format format) {
  require(!looks_like_file_name(text), "expected the JSON text itself, not the name of its file");
  OwnedJson document = parse_json(text);
  const Json& json = *document;
  // Before the members are looked at: a later version may have others.
  const Json name = format.name;  // Comparing with the text itself would abort if out of memory.
  require(json.contains("format") && json["format"] == name, "'format' must be \"", format.name,
          "\"");
  require(json.contains("version") && json["version"].is_number(), "'version' must be a number");
  bool is_known = false;
  for (int version = 1; version <= format.version; ++version) {
    is_known = is_known || json["version"] == version;
  }
  require(is_known, "the format version is ", json["version"].dump(),
          ", but this release of Feedline reads up to ", format.version);
  return document;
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
