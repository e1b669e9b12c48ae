// Reading the cells of one column of a batch, in any of Arrow's layouts.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "data/dtype.h"
#include "data/shape.h"
#include "table/arrow_batch.h"

namespace feedline::tables {

enum class ValueKind : uint8_t { kNull, kNumber, kText, kBytes };

struct CellType {
  ValueKind kind = ValueKind::kNull;
  DType dtype = DType::kFloat64;  // Of numbers.
  int depth = 0;                  // How many lists lie around the values.
};

// Such as "lists of float32".
std::string describe(const CellType& type);

// Where one row's values are among all those of its column.
struct Cell {
  static constexpr int64_t kNulls = -1;
  struct Run {
    int64_t first;  // Or kNulls.
    int64_t count;
  };

  bool is_null = false;
  Shape shape;  // Of the lists. Those of a null are empty, unless their length is fixed.
  std::vector<Run> runs;
};

// A view, which does not keep its batch alive.
class Column {
 public:
  // One that does not exist, and has only nulls.
  Column() = default;

  // The name may go on with members of structs, as in "objects.bbox". An image or audio struct
  // stands for its bytes. Throws for a name that fits two columns, and for types that are not read.
  static Column find(const ArrowBatch& batch, std::string_view name);

  bool exists() const { return values_ != nullptr; }
  const CellType& type() const { return type_; }

  // Of an image or audio struct: the files, for rows that have no bytes. Otherwise null.
  const Column* paths() const { return paths_.get(); }

  // Fails as a bad sample if lists side by side differ in length.
  void find_cell(int64_t row, Cell& cell) const;

  // The same for a column with no lists: the number of the row's value, or Cell::kNulls.
  int64_t find_value(int64_t row) const;

  // These take the number of a value, from a Cell's runs.
  bool is_null(int64_t value) const;
  std::string_view text(int64_t value) const;  // Or bytes.
  long double number(int64_t value) const;     // Which holds every int64 and double exactly.

  // The run's numbers, if they lie as an array of that type with no nulls. Otherwise null.
  const std::byte* array_of(DType dtype, Cell::Run run) const;

 private:
  enum class Layout : uint8_t {
    kMember,
    kDictionary,
    kOffsets,
    kLargeOffsets,
    kViews,
    kLargeViews,
    kFixed
  };

  // One array on the way from the batch to the values.
  struct Level {
    const ArrowArray* array;
    Layout layout;
    int64_t length = 0;                // For kFixed.
    DType index_type = DType::kInt32;  // For kDictionary.
  };

  bool descend(const ArrowSchema& schema, const ArrowArray& array, std::string_view members);
  bool descend_into_struct(const ArrowSchema& schema, const ArrowArray& array,
                           std::string_view members);
  void set_values(std::string_view format, const ArrowArray& array);
  static int64_t step_down(const Level& level, int64_t index);
  void collect(size_t level, int64_t index, int axis, Cell& cell) const;
  void collect_null(size_t level, int axis, Cell& cell) const;

  std::vector<Level> levels_;
  const ArrowArray* values_ = nullptr;
  Layout layout_ = Layout::kFixed;  // Of text and bytes.
  int64_t width_ = 0;               // Of a number, or of bytes with a fixed length.
  CellType type_;
  std::shared_ptr<const Column> paths_;
};

// The value of one key of a schema's metadata, or "".
std::string_view metadata_of(const ArrowSchema& schema, std::string_view key);

}  // namespace feedline::tables
