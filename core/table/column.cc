#include "table/column.h"

#include <charconv>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "data/element.h"
#include "table/column_names.h"

namespace feedline::tables {
namespace {

constexpr int64_t kUnknownExtent = -1;

// Buffers need not be aligned.
template <class T>
T load(const void* buffer, int64_t index) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(buffer) + index * sizeof(T), sizeof(T));
  return value;
}

bool bit_at(const void* bits, int64_t index) {
  return (load<uint8_t>(bits, index / 8) >> (index % 8) & 1) != 0;
}

bool has_nulls(const ArrowArray& array) {
  return array.null_count != 0 && array.buffers[0] != nullptr;
}

bool is_null_in(const ArrowArray& array, int64_t index) {
  return has_nulls(array) && !bit_at(array.buffers[0], array.offset + index);
}

long double number_in(const ArrowArray& array, DType dtype, int64_t index) {
  return visit_dtype(dtype, [&]<class T>(T) -> long double {
    if constexpr (std::is_same_v<T, bool>) {
      return bit_at(array.buffers[1], array.offset + index) ? 1 : 0;
    } else if constexpr (kIsHalf<T>) {
      return static_cast<float>(
          std::bit_cast<T>(load<uint16_t>(array.buffers[1], array.offset + index)));
    } else {
      return load<T>(array.buffers[1], array.offset + index);
    }
  });
}

// Dates, times and durations are the whole numbers that they are stored as.
std::optional<DType> dtype_of(std::string_view format) {
  using enum DType;
  constexpr std::string_view kLetters = "bCSILcsilefg";
  constexpr DType kTypes[] = {kBool,  kUint8, kUint16, kUint32,  kUint64,  kInt8,
                              kInt16, kInt32, kInt64,  kFloat16, kFloat32, kFloat64};
  if (const size_t place = kLetters.find(format); format.size() == 1 && place < kLetters.size()) {
    return kTypes[place];
  }
  if (format == "tdD" || format == "tts" || format == "ttm") return kInt32;
  if (format.starts_with('t') && !format.starts_with("ti")) return kInt64;
  return std::nullopt;
}

int64_t length_in(std::string_view format) {
  format.remove_prefix(format.find(':') + 1);
  int32_t length = -1;
  std::from_chars(format.begin(), format.end(), length);
  require(length >= 0, "its type has the length '", format, "'");
  return length;
}

void require_parts(const ArrowArray& array, int64_t buffers, int64_t children) {
  require(array.n_buffers >= buffers && array.n_children >= children,
          "its array lacks parts that its type has");
}

std::string_view name_of(const ArrowSchema& schema) {
  return schema.name == nullptr ? "" : schema.name;
}

// The member whose name begins `path`, and what is left of that. A whole name goes before a
// shorter one, and an exact one before a loose one.
std::pair<int64_t, std::string_view> find_member(const ArrowSchema& schema, std::string_view path) {
  for (size_t end = path.size(); end > 0 && end != path.npos; end = path.rfind('.', end - 1)) {
    const std::string_view name = path.substr(0, end);
    for (const bool is_exact : {true, false}) {
      int64_t found = -1;
      for (int64_t i = 0; i < schema.n_children; ++i) {
        const std::string_view own = name_of(*schema.children[i]);
        if (is_exact ? own != name : loose_name(own) != loose_name(name)) continue;
        require(found < 0, "two columns have this name");
        found = i;
      }
      if (found >= 0) return {found, path.substr(std::min(end + 1, path.size()))};
    }
  }
  return {-1, ""};
}

void note_extent(Cell& cell, int axis, int64_t extent) {
  if (cell.shape[axis] != kUnknownExtent && cell.shape[axis] != extent) {
    fail(Status::kBadData, "it has lists of ", cell.shape[axis], " and of ", extent,
         " values side by side, expected one length");
  }
  cell.shape[axis] = extent;
}

// Lists may share their items, or have items of no size, so a small file can hold any number.
void check_inner_items(const Shape& shape, int axis) {
  constexpr int64_t kMostItems = 1 << 26;
  if (shape[axis] <= kMostItems && shape.volume(0, axis + 1) <= kMostItems) return;
  fail(Status::kBadData, "its lists hold more than ", kMostItems,
       " lists, structs or entries of a dictionary, the limit");
}

}  // namespace

std::string describe(const CellType& type) {
  constexpr const char* kKinds[] = {"nulls", "", "text", "bytes"};
  std::string text;
  for (int i = 0; i < type.depth; ++i) text += "lists of ";
  return type.kind == ValueKind::kNumber ? cat(text, type.dtype)
                                         : text + kKinds[static_cast<int>(type.kind)];
}

Column Column::find(const ArrowBatch& batch, std::string_view name) {
  Column column;
  if (name.empty() || !column.descend_into_struct(*batch.schema, *batch.array, name)) return {};
  return column;
}

bool Column::descend(const ArrowSchema& schema, const ArrowArray& array, std::string_view members) {
  // Python says so of a DataFrame's column that it could not convert.
  const std::string_view refusal = metadata_of(schema, "feedline.refusal");
  if (!refusal.empty()) fail(Status::kWrongType, refusal);

  const std::string_view format = schema.format;
  if (schema.dictionary != nullptr) {
    require(array.dictionary != nullptr && dtype_of(format), "its dictionary is missing");
    require_parts(array, 2, 0);
    levels_.push_back({&array, Layout::kDictionary, 0, *dtype_of(format)});
    return descend(*schema.dictionary, *array.dictionary, members);
  }
  if (format == "+s") return descend_into_struct(schema, array, members);

  Level list = {&array, Layout::kFixed};
  if (format.starts_with("+w:")) {
    list.length = length_in(format);
    require_parts(array, 1, 1);
  } else if (format == "+l" || format == "+L") {
    list.layout = format == "+l" ? Layout::kOffsets : Layout::kLargeOffsets;
    require_parts(array, 2, 1);
  } else if (format == "+vl" || format == "+vL") {
    list.layout = format == "+vl" ? Layout::kViews : Layout::kLargeViews;
    require_parts(array, 3, 1);
  } else {
    if (!members.empty() && format != "n") return false;
    set_values(format, array);
    return true;
  }
  require(++type_.depth <= kMaxRank, "it has more than ", kMaxRank, " lists within each other");
  levels_.push_back(list);
  return descend(*schema.children[0], *array.children[0], members);
}

bool Column::descend_into_struct(const ArrowSchema& schema, const ArrowArray& array,
                                 std::string_view members) {
  require_parts(array, 1, schema.n_children);
  levels_.push_back({&array, Layout::kMember});
  if (!members.empty()) {
    const auto [i, rest] = find_member(schema, members);
    return i >= 0 && descend(*schema.children[i], *array.children[i], rest);
  }
  const int64_t bytes = find_member(schema, "bytes").first;
  if (bytes < 0) {
    std::vector<std::string_view> names;
    names.reserve(schema.n_children);
    for (int64_t i = 0; i < schema.n_children; ++i) names.push_back(name_of(*schema.children[i]));
    fail(Status::kWrongType, "it is a struct; to read a member, add a dot and one of ",
         join(names));
  }
  if (const int64_t path = find_member(schema, "path").first; path >= 0) {
    const auto paths = std::make_shared<Column>(*this);
    paths->descend(*schema.children[path], *array.children[path], "");
    paths_ = paths;
  }
  descend(*schema.children[bytes], *array.children[bytes], "");
  return true;
}

void Column::set_values(std::string_view format, const ArrowArray& array) {
  values_ = &array;
  if (format == "n") return;
  if (const std::optional<DType> dtype = dtype_of(format)) {
    type_.kind = ValueKind::kNumber;
    type_.dtype = *dtype;
    width_ = size_of(*dtype);
    return require_parts(array, 2, 0);
  }
  type_.kind = format.ends_with('u') || format == "U" ? ValueKind::kText : ValueKind::kBytes;
  if (format.starts_with("w:")) {
    width_ = length_in(format);
    return require_parts(array, 2, 0);
  }
  if (format == "u" || format == "z") {
    layout_ = Layout::kOffsets;
  } else if (format == "U" || format == "Z") {
    layout_ = Layout::kLargeOffsets;
  } else if (format == "vu" || format == "vz") {
    layout_ = Layout::kViews;
  } else {
    const std::string kind = format.starts_with("d:") ? "decimals"
                             : format == "+m"         ? "maps"
                                                      : cat("Arrow's type '", format, "'");
    fail(Status::kWrongType, "it holds ", kind, ", expected numbers, text, bytes or lists");
  }
  require_parts(array, 3, 0);
}

void Column::find_cell(int64_t row, Cell& cell) const {
  cell.is_null = false;
  cell.runs.clear();
  cell.shape = Shape::zeros(type_.depth);
  for (int axis = 0; axis < type_.depth; ++axis) cell.shape[axis] = kUnknownExtent;
  collect(0, row, 0, cell);

  // Within an empty list, only a fixed length is known.
  int axis = 0;
  for (const Level& level : levels_) {
    if (level.layout == Layout::kMember || level.layout == Layout::kDictionary) continue;
    if (cell.shape[axis] == kUnknownExtent) cell.shape[axis] = level.length;
    ++axis;
  }
}

int64_t Column::find_value(int64_t row) const {
  for (const Level& level : levels_) {
    if (is_null_in(*level.array, row)) return Cell::kNulls;
    row = step_down(level, row);
  }
  return is_null(row) ? Cell::kNulls : row;
}

// From a struct to its member, or from an index to its dictionary.
int64_t Column::step_down(const Level& level, int64_t index) {
  if (level.layout == Layout::kMember) return level.array->offset + index;
  const long double entry = number_in(*level.array, level.index_type, index);
  if (entry < 0 || entry >= level.array->dictionary->length) {
    fail(Status::kBadData, "it refers to an entry that its dictionary does not have");
  }
  return static_cast<int64_t>(entry);
}

void Column::collect(size_t level, int64_t index, int axis, Cell& cell) const {
  if (level == levels_.size()) {
    if (is_null(index)) return collect_null(level, axis, cell);
    return cell.runs.push_back({index, 1});
  }
  const auto& [array, layout, length, index_type] = levels_[level];
  if (is_null_in(*array, index)) return collect_null(level, axis, cell);
  const int64_t place = array->offset + index;
  const auto between_offsets = [&]<class T>(T) -> Cell::Run {
    const T first = load<T>(array->buffers[1], place);
    return {first, load<T>(array->buffers[1], place + 1) - first};
  };
  const auto in_view = [&]<class T>(T) -> Cell::Run {
    return {load<T>(array->buffers[1], place), load<T>(array->buffers[2], place)};
  };
  Cell::Run items = {place * length, length};
  switch (layout) {
    case Layout::kMember:
    case Layout::kDictionary:
      return collect(level + 1, step_down(levels_[level], index), axis, cell);
    case Layout::kOffsets:
      items = between_offsets(int32_t{});
      break;
    case Layout::kLargeOffsets:
      items = between_offsets(int64_t{});
      break;
    case Layout::kViews:
      items = in_view(int32_t{});
      break;
    case Layout::kLargeViews:
      items = in_view(int64_t{});
      break;
    case Layout::kFixed:
      break;
  }
  note_extent(cell, axis, items.count);
  if (level + 1 == levels_.size()) return cell.runs.push_back(items);
  check_inner_items(cell.shape, axis);
  for (int64_t k = 0; k < items.count; ++k) collect(level + 1, items.first + k, axis + 1, cell);
}

void Column::collect_null(size_t level, int axis, Cell& cell) const {
  if (axis == 0) cell.is_null = true;
  Shape extents;
  for (const Level& inner : std::span(levels_).subspan(level)) {
    if (inner.layout == Layout::kMember || inner.layout == Layout::kDictionary) continue;
    note_extent(cell, axis++, inner.length);
    extents.push_back(inner.length);
  }
  cell.runs.push_back({Cell::kNulls, extents.volume()});
}

bool Column::is_null(int64_t value) const {
  return type_.kind == ValueKind::kNull || value == Cell::kNulls || is_null_in(*values_, value);
}

std::string_view Column::text(int64_t value) const {
  const int64_t place = values_->offset + value;
  const void* const index = values_->buffers[1];
  const auto in_buffer = [&](int64_t buffer, int64_t start, int64_t size) {
    if (size == 0) return std::string_view();
    return std::string_view(static_cast<const char*>(values_->buffers[buffer]) + start, size);
  };
  const auto between_offsets = [&]<class T>(T) {
    const T start = load<T>(index, place);
    return in_buffer(2, start, load<T>(index, place + 1) - start);
  };
  if (layout_ == Layout::kOffsets) return between_offsets(int32_t{});
  if (layout_ == Layout::kLargeOffsets) return between_offsets(int64_t{});
  if (layout_ == Layout::kFixed) return in_buffer(1, place * width_, width_);

  // A view is a size, and then either the bytes, or four of them, a buffer and an offset.
  constexpr int kLongestInView = 12;
  const auto word = [&](int k) { return load<int32_t>(index, 4 * place + k); };
  if (word(0) <= kLongestInView) return in_buffer(1, 16 * place + 4, word(0));
  return in_buffer(2 + word(2), word(3), word(0));
}

long double Column::number(int64_t value) const { return number_in(*values_, type_.dtype, value); }

const std::byte* Column::array_of(DType dtype, Cell::Run run) const {
  if (type_.kind != ValueKind::kNumber || type_.dtype != dtype || dtype == DType::kBool ||
      run.first == Cell::kNulls || run.count == 0) {
    return nullptr;
  }
  for (int64_t k = 0; k < run.count && has_nulls(*values_); ++k) {
    if (is_null(run.first + k)) return nullptr;
  }
  return static_cast<const std::byte*>(values_->buffers[1]) +
         (values_->offset + run.first) * width_;
}

// It is a count, and then each key and each value after its size.
std::string_view metadata_of(const ArrowSchema& schema, std::string_view key) {
  if (schema.metadata == nullptr) return {};
  const char* next = schema.metadata + sizeof(int32_t);
  const auto take = [&] {
    const std::string_view text(next + sizeof(int32_t), load<int32_t>(next, 0));
    next = text.data() + text.size();
    return text;
  };
  for (auto left = load<int32_t>(schema.metadata, 0); left > 0; --left) {
    const bool matches = take() == key;
    if (const std::string_view value = take(); matches) return value;
  }
  return {};
}

}  // namespace feedline::tables
