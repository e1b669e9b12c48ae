#include "codec/json_fields.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/printable.h"

namespace feedline {
namespace {

using Kind = JsonField::Kind;

constexpr size_t kMostBytesOfNames = 200;
constexpr size_t kMostBytesOfCause = 160;

// Collects the value of one field from the parser's events. Depths count from that value.
class FieldBuilder {
 public:
  void open_list(size_t depth) {
    if (!is_array()) return;
    if (depth >= kMaxRank) return refuse(cat("a list that nests more than ", kMaxRank, " deep"));
    if (depth >= number_depth_) return refuse_ragged();
    field_.kind = Kind::kNumbers;
    if (depth == rank()) field_.shape.push_back(kUnknown);
  }

  void close_list(size_t depth, int64_t count) {
    if (!is_array()) return;
    int64_t& extent = field_.shape[static_cast<int>(depth)];
    if (extent != kUnknown && extent != count) return refuse_ragged();
    extent = count;
  }

  void add_number(size_t depth, ExactNumber number) {
    if (!is_array()) return;
    if (depth != rank()) return refuse_ragged();
    number_depth_ = depth;
    field_.kind = Kind::kNumbers;
    field_.numbers.push_back(number);
  }

  void add_other(size_t depth, Kind kind, std::string_view text) {
    if (depth == 0) {
      field_ = {.kind = kind, .text = std::string(text)};
    } else if (is_array()) {
      refuse("a list of more than numbers");
    }
  }

  JsonField take() { return std::move(field_); }

 private:
  static constexpr int64_t kUnknown = -1;

  size_t rank() const { return field_.shape.rank(); }
  bool is_array() const { return field_.kind != Kind::kOther; }
  void refuse(std::string what) { field_ = {.kind = Kind::kOther, .text = std::move(what)}; }
  void refuse_ragged() { refuse("a list whose items differ in shape"); }

  JsonField field_;
  size_t number_depth_ = SIZE_MAX;
};

// Takes the parser's events, and passes each on to the fields that it belongs to.
class Picker {
 public:
  explicit Picker(std::span<const std::string> paths) {
    for (const std::string& path : paths) wanted_.push_back({path});
  }

  bool null() { return add_other(Kind::kNull, ""); }
  bool boolean(bool value) { return add_number(value ? 1 : 0); }
  bool number_integer(int64_t value) { return add_number(value); }
  bool number_unsigned(uint64_t value) { return add_number(value); }
  bool number_float(double value, const std::string& /*text*/) { return add_number(value); }
  bool string(std::string& value) { return add_other(Kind::kText, value); }
  bool binary(nlohmann::json::binary_t& /*value*/) { return false; }

  bool start_object(size_t /*size*/) { return add_other(Kind::kOther, "an object") && open(false); }

  bool start_array(size_t /*size*/) {
    begin_value();
    tell([](FieldBuilder& field, size_t depth) { field.open_list(depth); });
    return open(true);
  }

  bool end_object() {
    open_.pop_back();
    return true;
  }

  bool end_array() {
    const int64_t count = open_.back().items;
    open_.pop_back();
    return tell([&](FieldBuilder& field, size_t depth) { field.close_list(depth, count); });
  }

  bool key(std::string& name) {
    enter(name);
    if (open_.size() == 1 && names_.size() < kMostBytesOfNames) {
      names_.append(names_.empty() ? "" : ", ").append(name, 0, kMostBytesOfNames);
    }
    return true;
  }

  bool parse_error(size_t offset, const std::string& /*token*/,
                   const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    const size_t colon = message.find(": ");
    const std::string_view cause = message.substr(colon == std::string_view::npos ? 0 : colon + 2);
    fail(Status::kBadData, "it is not JSON at byte ", offset, ": ",
         printable(cause.substr(0, kMostBytesOfCause)));
  }

  JsonFields take() {
    JsonFields found = {.some_names = printable(names_)};
    for (Wanted& wanted : wanted_) found.fields.push_back(wanted.builder.take());
    return found;
  }

 private:
  struct Wanted {
    std::string_view path;
    std::optional<size_t> depth = {};  // That of its value, while the parser is within that.
    FieldBuilder builder = {};
  };

  struct Container {
    bool is_list;
    size_t path_length;
    int64_t items = 0;
  };

  void enter(std::string_view step) {
    path_.resize(open_.back().path_length);
    path_.append(open_.size() > 1 ? "." : "").append(step);
  }

  bool open(bool is_list) {
    if (open_.size() == kDeepestJson) {
      fail(Status::kBadData, "the JSON nests more than ", kDeepestJson, " deep");
    }
    open_.push_back({is_list, path_.size()});
    return true;
  }

  void begin_value() {
    if (!open_.empty() && open_.back().is_list) enter(std::to_string(open_.back().items++));
    for (Wanted& wanted : wanted_) {
      if (wanted.depth && *wanted.depth < open_.size()) continue;
      wanted.depth.reset();
      if (wanted.path == path_) wanted = {wanted.path, open_.size()};
    }
  }

  template <class Event>
  bool tell(const Event& event) {
    for (Wanted& wanted : wanted_) {
      if (wanted.depth && *wanted.depth <= open_.size()) {
        event(wanted.builder, open_.size() - *wanted.depth);
      }
    }
    return true;
  }

  bool add_number(ExactNumber number) {
    begin_value();
    return tell([&](FieldBuilder& field, size_t depth) { field.add_number(depth, number); });
  }

  bool add_other(Kind kind, std::string_view text) {
    begin_value();
    return tell([&](FieldBuilder& field, size_t depth) { field.add_other(depth, kind, text); });
  }

  std::vector<Wanted> wanted_;
  std::vector<Container> open_;
  std::string path_;
  std::string names_;
};

std::string with_null_for_nan(std::string_view document) {
  std::string result;
  bool in_string = false;
  for (size_t i = 0; i < document.size();) {
    const bool is_nan = !in_string && document.substr(i).starts_with("NaN");
    const size_t length = is_nan ? 3 : in_string && document[i] == '\\' ? 2 : 1;
    if (document[i] == '"') in_string = !in_string;
    result += is_nan ? "null" : document.substr(i, length);
    i += length;
  }
  return result;
}

}  // namespace

std::string JsonField::description() const {
  if (kind == Kind::kNumbers) {
    return shape.rank() == 0 ? "a number" : cat("a list of numbers of shape ", shape);
  }
  if (is_absent()) return kind == Kind::kNull ? "null" : "missing";
  return kind == Kind::kText ? "text" : text;
}

JsonFields find_json_fields(std::string_view document, std::span<const std::string> paths) {
  document = without_marks(document);
  if (document.empty()) fail(Status::kBadData, "the text is empty, expected JSON");
  // The parser would take a zero byte for the end, and pass over the rest.
  if (const size_t zero = document.find('\0'); zero != std::string_view::npos) {
    fail(Status::kBadData, "it is not JSON: byte ", zero + 1, " is zero; expected UTF-8 text");
  }
  std::string mended;
  if (document.find("NaN") != std::string_view::npos)
    document = mended = with_null_for_nan(document);
  Picker picker(paths);
  nlohmann::json::sax_parse(document, &picker);
  return picker.take();
}

}  // namespace feedline
