#include "ops/readers/coco/annotations.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <istream>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/error.h"
#include "base/printable.h"
#include "io/io_threads.h"

namespace feedline::coco {
namespace {

// The fine grid's coordinates then fit in 32 bits.
constexpr double kLargestCoordinate = 1 << 28;

// The file's bytes, read as the parser asks for them.
class Pieces : public std::streambuf {
 public:
  explicit Pieces(const File& file) : file_(file), size_(file.version().size), piece_(1 << 20) {}

 private:
  int_type underflow() override {
    check_not_abandoned();
    const int64_t count = std::min(size_ - offset_, std::ssize(piece_));
    if (count == 0) return traits_type::eof();
    file_.read(offset_, piece_.data(), count);
    if (offset_ == 0) refuse_other_formats({piece_.data(), static_cast<size_t>(count)});
    offset_ += count;
    setg(piece_.data(), piece_.data(), piece_.data() + count);
    return traits_type::to_int_type(piece_[0]);
  }

  static void refuse_other_formats(std::string_view start) {
    if (start.starts_with("\x1F\x8B") || start.starts_with("PK")) {
      fail(Status::kBadData, "it is compressed; unpack it first");
    }
    if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF") ||
        start.substr(0, 2).find('\0') != std::string_view::npos) {
      fail(Status::kBadData, "it is UTF-16 or no text at all; save it as UTF-8");
    }
  }

  const File& file_;
  int64_t size_;
  int64_t offset_ = 0;
  std::vector<char> piece_;
};

// A JSON value that is no list and no object. A bool is a number.
using Scalar = std::variant<std::nullptr_t, int64_t, double, std::string_view>;

template <class Number>
std::optional<Number> spelled_by(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<double> number_in(const Scalar& value) {
  if (const auto* number = std::get_if<double>(&value)) return *number;
  if (const auto* number = std::get_if<int64_t>(&value)) return static_cast<double>(*number);
  if (const auto* text = std::get_if<std::string_view>(&value)) return spelled_by<double>(*text);
  return std::nullopt;
}

std::optional<int64_t> whole_number_in(const Scalar& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return *number;
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    if (const auto number = spelled_by<int64_t>(*text)) return number;
    if (!std::ranges::all_of(*text, [](char c) { return c == '.' || (c >= '0' && c <= '9'); })) {
      return std::nullopt;  // A hash such as 12e4 is a name.
    }
  }
  const double number = number_in(value).value_or(0.5);
  if (number != std::floor(number) || std::abs(number) > 0x1p53) return std::nullopt;
  return static_cast<int64_t>(number);
}

std::string shown(const Scalar& value) {
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    return cat("\"", printable(text->substr(0, 40)), "\"");
  }
  const std::optional<double> number = number_in(value);
  return number ? cat(*number) : "null";
}

// What the next value is, by where it stands.
enum class Role : uint8_t {
  kIgnored,
  kFile,
  kImages,
  kImage,
  kImageId,
  kFileName,
  kWidth,
  kHeight,
  kCategories,
  kCategory,
  kCategoryId,
  kName,
  kObjects,
  kObject,
  kImageOfObject,
  kCategoryOfObject,
  kCrowd,
  kBox,
  kKeypoints,
  kSegmentation,
  kPolygon,
  kMaskSize,
  kRuns,
  kRun,
  kCoordinate,
};

struct Member {
  Role of;
  std::string_view key;
  Role role;
};

constexpr Member kMembers[] = {
    {Role::kObject, "image_id", Role::kImageOfObject},
    {Role::kObject, "category_id", Role::kCategoryOfObject},
    {Role::kObject, "iscrowd", Role::kCrowd},
    {Role::kObject, "bbox", Role::kBox},
    {Role::kObject, "keypoints", Role::kKeypoints},
    {Role::kObject, "segmentation", Role::kSegmentation},
    {Role::kSegmentation, "size", Role::kMaskSize},
    {Role::kSegmentation, "counts", Role::kRuns},
    {Role::kImage, "id", Role::kImageId},
    {Role::kImage, "file_name", Role::kFileName},
    {Role::kImage, "width", Role::kWidth},
    {Role::kImage, "height", Role::kHeight},
    {Role::kCategory, "id", Role::kCategoryId},
    {Role::kCategory, "name", Role::kName},
    {Role::kFile, "images", Role::kImages},
    {Role::kFile, "categories", Role::kCategories},
    {Role::kFile, "annotations", Role::kObjects},
};

// Nothing if a value with this role is no list.
std::optional<Role> role_of_items(Role list) {
  switch (list) {
    case Role::kIgnored:
      return Role::kIgnored;
    case Role::kImages:
      return Role::kImage;
    case Role::kCategories:
      return Role::kCategory;
    case Role::kObjects:
      return Role::kObject;
    case Role::kSegmentation:
      return Role::kPolygon;
    case Role::kRuns:
      return Role::kRun;
    case Role::kBox:
    case Role::kKeypoints:
    case Role::kPolygon:
    case Role::kMaskSize:
      return Role::kCoordinate;
    default:
      return std::nullopt;
  }
}

bool is_entry(Role role) {
  return role == Role::kImage || role == Role::kCategory || role == Role::kObject;
}

// Takes the events of nlohmann's SAX parser.
class Parser {
 public:
  explicit Parser(Wanted wanted) : wanted_(wanted) {}

  Annotations& result() { return result_; }

  bool null() { return take(nullptr); }
  bool boolean(bool value) { return take(int64_t{value}); }
  bool number_integer(int64_t value) { return take(value); }
  bool number_unsigned(uint64_t value) {
    return value <= INT64_MAX ? take(static_cast<int64_t>(value)) : take(std::to_string(value));
  }
  bool number_float(double value, const std::string& text) {
    const bool is_long_id = std::abs(value) > 0x1p63 && text.find_first_of(".eE") == text.npos;
    return is_long_id ? take(text) : take(value);
  }
  bool string(std::string& text) { return take(text); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool start_object(size_t /*size*/) {
    const Role role = begin_value();
    if (is_entry(role)) {
      image_ = {};
      category_ = {};
      object_ = {};
      file_name_.clear();
    } else if (role != Role::kIgnored && role != Role::kFile && role != Role::kSegmentation) {
      refuse(" is an object, expected ", role_of_items(role) ? "a list" : "a single value");
    }
    return open(role, Role::kIgnored, false);
  }

  bool key(std::string& key) {
    if (ignored_depth_ > 0) return true;
    Level& level = levels_.back();
    const auto* member = std::ranges::find_if(
        kMembers, [&](const Member& each) { return each.of == level.role && each.key == key; });
    const bool is_used = member != std::end(kMembers) && is_wanted(member->role);
    level.next = is_used ? member->role : Role::kIgnored;
    if (is_used) level.key = member->key;
    return true;
  }

  bool start_array(size_t /*size*/) {
    const Role role = begin_value();
    if (role == Role::kFile) {
      refuse(" is a list, as a file of results is; expected an object with \"images\"");
    }
    const std::optional<Role> items = role_of_items(role);
    if (!items) refuse(" is a list, expected ", is_entry(role) ? "an object" : "a single value");
    if (role == Role::kPolygon && !numbers_.empty()) refuse(" is a list, expected a number");
    if (role == Role::kSegmentation) begin_mask(MaskKind::kPolygons, result_.polygons.size());
    if (role == Role::kRuns) begin_mask(MaskKind::kRuns, result_.runs.size());
    return open(role, *items, true);
  }

  bool end_object() { return close(); }
  bool end_array() { return close(); }

  static bool parse_error(size_t /*offset*/, const std::string& /*token*/,
                          const nlohmann::json::exception& error) {
    std::string_view message = error.what();
    message.remove_prefix(message.find(']') + 2);  // The library's own code for the error.
    fail(Status::kBadData, "it is not valid JSON: ", printable(message.substr(0, 300)));
  }

 private:
  // A list or an object that has begun and not ended.
  struct Level {
    Role role;
    Role next;
    bool is_list;
    std::string_view key = {};
    int64_t index = -1;
  };

  bool is_wanted(Role role) const {
    if (role == Role::kSegmentation) return wanted_.vertices || wanted_.pixels;
    return role != Role::kKeypoints || wanted_.keypoints;
  }

  // The message starts with the value's place, such as annotations[3].bbox.
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    std::string place;
    for (const Level& level : levels_) {
      place += level.is_list ? cat("[", level.index, "]") : cat(".", level.key);
    }
    fail(Status::kBadData, place.empty() ? "it" : place.substr(1), parts...);
  }

  Role begin_value() {
    if (ignored_depth_ > 0) return Role::kIgnored;
    if (levels_.empty()) return Role::kFile;
    ++levels_.back().index;
    return levels_.back().next;
  }

  bool open(Role role, Role next, bool is_list) {
    if (role == Role::kIgnored) {
      ++ignored_depth_;
    } else {
      levels_.push_back({role, next, is_list});
    }
    return true;
  }

  bool close() {
    if (ignored_depth_ > 0) {
      --ignored_depth_;
      return true;
    }
    const Role role = levels_.back().role;
    levels_.pop_back();
    if (is_entry(role)) end_entry(role);
    // Some tools write an object's one polygon without a list around it.
    if (role == Role::kPolygon || role == Role::kSegmentation) end_polygon();
    if (role == Role::kBox) end_box();
    if (role == Role::kKeypoints) end_keypoints();
    if (role == Role::kMaskSize) end_mask_size();
    numbers_.clear();
    return true;
  }

  bool take(const Scalar& value) {
    const Role role = begin_value();
    if (role == Role::kCoordinate || role == Role::kPolygon) {
      const double number = number_in(value).value_or(NAN);
      if (!(std::abs(number) <= kLargestCoordinate)) {
        refuse(" is ", shown(value), ", expected a coordinate");
      }
      numbers_.push_back(number);
    } else if (role == Role::kRun) {
      const int64_t length = count_in(value, UINT32_MAX);
      if (wanted_.pixels) result_.runs.push_back(length);
      object_.mask.end = std::ssize(result_.runs);
    } else if (role == Role::kFile || is_entry(role)) {
      refuse(" is ", shown(value), ", expected an object");
    } else if (role != Role::kIgnored && !std::holds_alternative<std::nullptr_t>(value)) {
      take_member(role, value);
    }
    return true;
  }

  void take_member(Role role, const Scalar& value) {
    switch (role) {
      case Role::kImageId:
        image_.id = result_.image_ids.number_of(id_in(value));
        break;
      case Role::kImageOfObject:
        object_.image_id = result_.image_ids.number_of(id_in(value));
        break;
      case Role::kCategoryId:
        category_.id = result_.category_ids.number_of(id_in(value));
        break;
      case Role::kCategoryOfObject:
        object_.category_id = result_.category_ids.number_of(id_in(value));
        break;
      case Role::kWidth:
        image_.width = count_in(value, INT32_MAX);
        break;
      case Role::kHeight:
        image_.height = count_in(value, INT32_MAX);
        break;
      case Role::kCrowd:
        object_.is_crowd = count_in(value, 1) == 1;
        break;
      case Role::kFileName:
        file_name_ = text_in(value);
        std::ranges::replace(file_name_, '\\', '/');
        break;
      case Role::kName:
        category_.name = whole_number_in(value) && !std::holds_alternative<std::string_view>(value)
                             ? cat(*whole_number_in(value))
                             : text_in(value);
        break;
      case Role::kRuns:
        take_packed_runs(text_in(value));
        break;
      default:
        refuse(" is ", shown(value), ", expected a list");
    }
  }

  Id id_in(const Scalar& value) const {
    if (const std::optional<int64_t> number = whole_number_in(value)) return *number;
    if (const auto* text = std::get_if<std::string_view>(&value)) return std::string(*text);
    refuse(" is ", shown(value), ", expected a whole number or text");
  }

  int64_t count_in(const Scalar& value, int64_t most) const {
    const int64_t count = whole_number_in(value).value_or(-1);
    if (count >= 0 && count <= most) return count;
    refuse(" is ", shown(value), ", expected a whole number from 0 to ", most);
  }

  std::string text_in(const Scalar& value) const {
    const auto* text = std::get_if<std::string_view>(&value);
    if (text == nullptr || text->find('\0') != text->npos) {
      refuse(" is ", shown(value), ", expected text");
    }
    return std::string(*text);
  }

  void begin_mask(MaskKind kind, int64_t first) {
    object_.mask_kind = kind;
    object_.mask = {first, first};
  }

  void take_packed_runs(std::string_view text) {
    std::deque<char>& all = result_.packed_runs;
    begin_mask(MaskKind::kPackedRuns, std::ssize(all));
    if (wanted_.pixels) all.insert(all.end(), text.begin(), text.end());
    object_.mask.end = std::ssize(all);
  }

  void end_polygon() {
    if (numbers_.empty()) return;
    if (numbers_.size() < 6 || numbers_.size() % 2 != 0) {
      ++result_.short_polygons;
      return;
    }
    const int64_t first = result_.polygons.empty() ? 0 : result_.polygons.back().end;
    result_.polygons.push_back({first, first + std::ssize(numbers_)});
    object_.mask.end = std::ssize(result_.polygons);
    for (const double number : numbers_) {
      if (wanted_.vertices) result_.coordinates.push_back(static_cast<float>(number));
      // A float would put numbers such as 10.1 on the other side of a step of the grid.
      if (wanted_.pixels) result_.fine_points.push_back(std::trunc(kFineness * number + 0.5));
    }
  }

  void end_box() {
    object_.has_box = !numbers_.empty();
    if (!object_.has_box) return;
    if (numbers_.size() != 4) refuse(" has ", numbers_.size(), " numbers, expected 4");
    std::ranges::copy(numbers_, object_.box.begin());
  }

  void end_keypoints() {
    if (numbers_.size() % 3 != 0) {
      refuse(" has ", numbers_.size(), " numbers, expected x, y and visibility for each point");
    }
    const int64_t first = std::ssize(result_.keypoints);
    result_.keypoints.insert(result_.keypoints.end(), numbers_.begin(), numbers_.end());
    object_.keypoints = {first, std::ssize(result_.keypoints)};
  }

  void end_mask_size() {
    if (numbers_.size() != 2) refuse(" has ", numbers_.size(), " numbers, expected 2");
    for (const int k : {0, 1}) object_.mask_size[k] = count_in(numbers_[k], INT32_MAX);
  }

  void end_entry(Role role) {
    if (role == Role::kImage) {
      if (image_.id < 0) refuse(" has no \"id\"");
      if (file_name_.empty()) refuse(" has no \"file_name\"");
      result_.images.push_back(image_);
      result_.file_names.push_back(file_name_);
    } else if (role == Role::kCategory) {
      if (category_.id < 0) refuse(" has no \"id\"");
      result_.categories.push_back(category_);
    } else {
      if (object_.image_id < 0) refuse(" has no \"image_id\"");
      if (object_.category_id < 0) refuse(" has no \"category_id\"");
      if (object_.mask_kind == MaskKind::kPolygons && object_.mask.size() == 0) {
        object_.mask_kind = MaskKind::kNone;
      }
      result_.objects.push_back(object_);
    }
  }

  Wanted wanted_;
  Annotations result_;
  std::vector<Level> levels_;
  int64_t ignored_depth_ = 0;  // How deep the parser is within a value that nothing needs.

  // The entry, and the list of numbers, that are being read.
  Image image_;
  std::string file_name_;
  Category category_;
  Object object_;
  std::vector<double> numbers_;
};

}  // namespace

std::string text_of(const Id& id) {
  const auto* text = std::get_if<std::string>(&id);
  return text != nullptr ? cat("\"", printable(*text), "\"") : cat(std::get<int64_t>(id));
}

int32_t IdTable::number_of(const Id& id) {
  const auto [entry, is_new] = numbers_.try_emplace(id, size());
  if (is_new) ids_.push_back(id);
  return entry->second;
}

Annotations parse_annotations(const File& file, Wanted wanted) {
  Pieces pieces(file);
  std::istream stream(&pieces);
  Parser parser(wanted);
  nlohmann::json::sax_parse(stream, &parser);
  return std::move(parser.result());
}

}  // namespace feedline::coco
