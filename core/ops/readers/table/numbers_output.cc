// A column of numbers, or of lists of them.
#include <cstring>

#include "base/printable.h"
#include "data/element.h"
#include "ops/readers/table/output.h"
#include "table/cell_text.h"

namespace feedline::tables {
namespace {

bool store_if_it_fits(long double number, DType dtype, std::byte* to) {
  return visit_dtype(dtype, [&]<class T>(T element) {
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      if (number != std::floor(number) || number < Limits::min() || number > Limits::max()) {
        return false;
      }
      element = static_cast<T>(number);
    } else {
      element = convert<T>(static_cast<double>(number));
      if (std::isfinite(number) && !std::isfinite(convert<double>(element))) return false;
    }
    std::memcpy(to, &element, sizeof element);
    return true;
  });
}

class NumbersOutput : public Output {
 public:
  NumbersOutput(const OutputSetup& setup, const CellType& type)
      : place_(setup.place),
        type_{setup.args.dtype_or(type.dtype), type.depth},
        decimal_(setup.args.string("decimal")[0]),
        class_names_(stored_class_names(setup)) {
    if (setup.args.has("fill_value")) fill_value_ = setup.args.floats("fill_value")[0];
  }

  std::span<const std::string> class_names() const override { return class_names_; }

  void add_to(RunContext& context, std::span<const int64_t> /*indices*/,
              std::span<const Row> rows) const override {
    std::vector<Cell> cells(rows.size());
    const Batch& output = context.add_output(type_, [&](int64_t i) {
      rows[i].piece->column(place_).find_cell(rows[i].number, cells[i]);
      return shape_of(rows[i], cells[i]);
    });
    context.for_each_sample_in_parallel(
        [&](int64_t i) { write(rows[i], cells[i], output.data(i)); },
        [&](int64_t i) { return output.bytes(i); });
  }

 private:
  Shape shape_of(const Row& row, const Cell& cell) const {
    if (cell.is_null && !fill_value_) fail_for_null();
    const CellType& own = row.piece->column(place_).type();
    const bool holds_numbers = own.kind == ValueKind::kNumber || row.piece->part().file->is_untyped;
    if (own.kind == ValueKind::kNull ? own.depth > type_.rank
                                     : !holds_numbers || own.depth != type_.rank) {
      fail(Status::kBadData, "it holds ", describe(own), ", unlike the table's first file");
    }
    // In a piece with no values at all, the lists may be fewer.
    Shape shape = cell.shape;
    while (shape.rank() < type_.rank) shape.push_back(0);
    return shape;
  }

  void write(const Row& row, const Cell& cell, std::byte* to) const {
    const Column& column = row.piece->column(place_);
    const int64_t width = size_of(type_.dtype);
    for (const Cell::Run& run : cell.runs) {
      if (const std::byte* from = column.array_of(type_.dtype, run)) {
        std::memcpy(to, from, run.count * width);
      } else {
        for (int64_t k = 0; k < run.count; ++k) {
          write_value(column, run.first == Cell::kNulls ? run.first : run.first + k,
                      to + k * width);
        }
      }
      to += run.count * width;
    }
  }

  void write_value(const Column& column, int64_t value, std::byte* to) const {
    if (column.is_null(value)) return store_fill_value(fill_value_, type_.dtype, to);
    if (column.type().kind == ValueKind::kNumber) {
      return store_number(column.number(value), type_.dtype, to);
    }
    const Reading reading = read_cell(column.text(value), decimal_);
    if (reading.spelling == Spelling::kNull) return store_fill_value(fill_value_, type_.dtype, to);
    if (reading.is_number()) return store_number(reading.number, type_.dtype, to);
    const bool has_other_mark = reading.spelling == Spelling::kOtherNumber;
    fail(Status::kBadData, "'", printable(column.text(value).substr(0, 100)), "' is not a number",
         has_other_mark ? cat(" with decimal=\"", decimal_, "\" and no mark for thousands") : "",
         "; if the column is text, name it in 'as_text'");
  }

  size_t place_;
  SampleType type_;
  char decimal_;
  std::vector<std::string> class_names_;
  std::optional<double> fill_value_;
};

}  // namespace

void store_number(long double number, DType dtype, std::byte* to) {
  if (store_if_it_fits(number, dtype, to)) return;
  fail(Status::kBadData, dtype, " cannot hold ",
       std::isnan(number) ? "NaN" : number_as_text(number));
}

void store_fill_value(std::optional<double> value, DType dtype, std::byte* to) {
  if (!value) fail_for_null();
  require(store_if_it_fits(*value, dtype, to), "argument 'fill_value' is ", *value, ", which ",
          dtype, " cannot hold; argument 'dtype' chooses another type");
}

std::unique_ptr<Output> make_numbers_output(const OutputSetup& setup, const CellType& type) {
  return std::make_unique<NumbersOutput>(setup, type);
}

}  // namespace feedline::tables
