// What a COCO annotation file says, in a form that is smaller than its text.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "io/file_system.h"
#include "io/names.h"

namespace feedline::coco {

// An id that is text, but spells a whole number, is that number.
using Id = std::variant<int64_t, std::string>;

std::string text_of(const Id& id);

// Numbers the ids from 0 as they come up, whether in their own list or in an annotation.
class IdTable {
 public:
  int32_t number_of(const Id& id);
  const Id& operator[](int32_t number) const { return ids_[number]; }
  int32_t size() const { return static_cast<int32_t>(ids_.size()); }

 private:
  std::vector<Id> ids_;
  std::unordered_map<Id, int32_t> numbers_;
};

// Some neighbours in one of the lists of Annotations.
struct Range {
  int64_t first = 0;
  int64_t end = 0;

  int64_t size() const { return end - first; }
};

struct Image {
  int32_t id = -1;    // Its number in the IdTable.
  int32_t width = 0;  // 0 if the file does not say.
  int32_t height = 0;
};

struct Category {
  int32_t id = -1;
  std::string name;
};

// Which list of Annotations holds an object's mask.
enum class MaskKind : uint8_t { kNone, kPolygons, kRuns, kPackedRuns };

struct Object {
  int32_t image_id = -1;
  int32_t category_id = -1;
  std::array<float, 4> box = {};  // Left, top, width and height.
  bool has_box = false;
  bool is_crowd = false;
  MaskKind mask_kind = MaskKind::kNone;
  std::array<int32_t, 2> mask_size = {};  // The height and width that runs are for, or zeros.
  Range mask;
  Range keypoints;
};

// The parts that take much memory, and are kept only if they are needed.
struct Wanted {
  bool vertices = false;
  bool pixels = false;
  bool keypoints = false;
};

// Polygons are filled on a grid that is this much finer than the pixels.
constexpr int kFineness = 5;

// The long lists are deques, as a vector needs three times its size for a moment while it grows.
struct Annotations {
  IdTable image_ids;
  IdTable category_ids;
  std::vector<Image> images;
  Names file_names;  // One for each image.
  std::vector<Category> categories;
  std::deque<Object> objects;

  std::deque<Range> polygons;       // Each has x and y in turn, in the next two lists.
  std::deque<float> coordinates;    // If the vertices are wanted.
  std::deque<int32_t> fine_points;  // If the pixels are wanted: the same on the fine grid.
  std::deque<uint32_t> runs;        // Lengths, down the columns, of zeros and ones in turn.
  std::deque<char> packed_runs;     // The same as COCO's text.
  std::deque<float> keypoints;      // x, y and visibility in turn.
  int64_t short_polygons = 0;       // Left out, for too few numbers or an odd count of them.
};

// Reads the file piece by piece. Fails with kBadData, and names the place and the cause.
Annotations parse_annotations(const File& file, Wanted wanted);

}  // namespace feedline::coco
