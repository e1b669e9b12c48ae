#include "ops/readers/table/output.h"

#include <bit>

#include "base/printable.h"
#include "base/urls.h"
#include "io/tally.h"
#include "table/cell_text.h"
#include "table/column_names.h"

namespace feedline::tables {
namespace {

// Empty if no type holds both.
std::optional<CellType> common_type(CellType a, CellType b) {
  using enum ValueKind;
  if (a.kind == kNull && a.depth <= b.depth) return b;
  if (b.kind == kNull && b.depth <= a.depth) return a;
  if (a.depth != b.depth || (a.kind == kNumber) != (b.kind == kNumber)) return std::nullopt;
  if (a.kind == kNumber && a.dtype != b.dtype) {
    const bool is_unsigned = a.dtype == DType::kUint64 || b.dtype == DType::kUint64;
    const DType whole = is_unsigned ? DType::kUint64 : DType::kInt64;
    a.dtype = is_floating(a.dtype) || is_floating(b.dtype) ? DType::kFloat64 : whole;
  }
  return a;
}

CellType type_in_text_files(const OutputSetup& setup) {
  const char decimal = setup.args.string("decimal")[0];
  TypeTally tally;
  std::string first_word;
  std::string first_id;
  for (const auto& piece : setup.rows.typed_pieces()) {
    if (!piece->part().file->is_untyped) continue;
    check_not_interrupted();
    const Column& column = piece->column(setup.place);
    for (Row row = {piece.get(), 0}; row.number < piece->end_row() - piece->first_row();
         ++row.number) {
      const int64_t value = value_in(row, column);
      if (value == Cell::kNulls) continue;
      const Reading reading = read_cell(column.text(value), decimal);
      tally.add(reading);
      std::string& first = reading.spelling == Spelling::kId ? first_id : first_word;
      if (reading.spelling >= Spelling::kId && first.empty()) {
        first = cat("'", printable(column.text(value).substr(0, 100)), "' in ", row.name());
      }
    }
  }
  if (tally.misfits() > 0) {
    setup.warnings.push_back(cat("column '", setup.name(), "' is taken for numbers, but has ",
                                 counted(tally.misfits(), "bad sample"), ", starting with ",
                                 first_word, "; if it is text, name it in 'as_text'"));
  }
  if (setup.args.has("dtype") && !first_id.empty() && first_word.empty()) {
    setup.warnings.push_back(cat("column '", setup.name(), "' stays text in spite of 'dtype', as ",
                                 "a number would not keep ", first_id, "; decoders.number reads ",
                                 "such text, and naming it in 'as_text' confirms it"));
  }
  return tally.type();
}

}  // namespace

bool OutputSetup::is_in(const char* argument) const {
  return args.has(argument) && std::ranges::count(args.strings(argument), name()) > 0;
}

CellType type_of_column(const OutputSetup& setup, bool reads_text) {
  std::optional<CellType> in_text_files;
  CellType all;
  const Piece* last = setup.rows.typed_pieces()[0].get();  // It has made `all` what it is.
  for (const auto& piece : setup.rows.typed_pieces()) {
    CellType own = piece->column(setup.place).type();
    if (!reads_text && own.kind == ValueKind::kNumber) own.kind = ValueKind::kText;
    if (reads_text && piece->part().file->is_untyped) {
      if (!in_text_files) in_text_files = type_in_text_files(setup);
      own = *in_text_files;
    }
    const std::optional<CellType> common = common_type(all, own);
    if (!common) {
      const auto start_of = [](const Piece* each) { return Row{each, 0}.name(); };
      fail(Status::kWrongType, "it holds ", describe(all), " from ", start_of(last), " on, but ",
           describe(own), " from ", start_of(piece.get()), " on",
           all.depth + own.depth == 0 ? "; to read all as text, name it in 'as_text'" : "");
    }
    if (common->kind != all.kind || common->depth != all.depth) last = piece.get();
    all = *common;
  }
  return all;
}

std::string_view text_of(const Column& column, int64_t value, std::string& scratch) {
  if (column.is_null(value)) return {};
  if (column.type().kind != ValueKind::kNumber) return column.text(value);
  return scratch = number_as_text(column.number(value));
}

int64_t value_in(const Row& row, const Column& column) {
  if (column.type().depth > 0) {
    fail(Status::kBadData, "it holds ", describe(column.type()), ", expected one value");
  }
  return column.find_value(row.number);
}

void fail_for_null() {
  fail(Status::kBadData, "it has no value; 'fill_value' gives one to such cells");
}

std::unique_ptr<Output> make_output(const OutputSetup& setup) {
  if (setup.is_in("categories") || setup.is_in("multi_label")) return make_labels_output(setup);
  const bool is_text = setup.is_in("read_files") || setup.is_in("as_text");
  const CellType type = type_of_column(setup, !is_text);
  const bool has_paths = std::ranges::any_of(setup.rows.typed_pieces(), [&](const auto& piece) {
    return piece->column(setup.place).paths() != nullptr;
  });
  const bool is_numeric = type.kind == ValueKind::kNumber || type.kind == ValueKind::kNull;
  if (is_numeric && !is_text && !has_paths) return make_numbers_output(setup, type);
  if (type.depth > 0) {
    fail(Status::kWrongType, "it holds ", describe(type),
         ", which can be read only as 'categories' or as 'multi_label'");
  }
  return make_bytes_output(setup);
}

std::vector<double> numbers_of_column(const RowSet& rows, const std::string& name, char decimal) {
  std::vector<double> numbers(rows.size(), NAN);
  TypeTally tally;
  const auto refuse = [&](const CellType& type) {
    fail(Status::kWrongType, "column '", name, "' holds ", describe(type), ", expected numbers");
  };
  rows.scan(name, [&](int64_t index, const Row& row, const Column& column) {
    const CellType& type = column.type();
    const bool is_untyped = row.piece->part().file->is_untyped;
    if (type.depth > 0 || (type.kind > ValueKind::kNumber && !is_untyped)) refuse(type);
    const int64_t value = value_in(row, column);
    if (value == Cell::kNulls) return;
    const Reading reading = is_untyped ? read_cell(column.text(value), decimal)
                                       : Reading{Spelling::kFloat, column.number(value)};
    tally.add(reading);
    if (reading.is_number()) numbers[index] = static_cast<double>(reading.number);
  });
  if (tally.type().kind == ValueKind::kText) refuse(tally.type());
  return numbers;
}

void add_to_fingerprint(const RowSet& rows, const std::string& name, bool names_files,
                        Fingerprint& hash) {
  constexpr int64_t kMostValues = 8;
  constexpr size_t kMostLetters = 128;
  Cell cell;
  rows.scan(name, [&](int64_t, const Row& row, const Column& found) {
    const Column& column = found.paths() != nullptr ? *found.paths() : found;
    if (column.type().kind == ValueKind::kBytes) return;
    try {
      column.find_cell(row.number, cell);
    } catch (const Error&) {
      return;  // It is a bad sample when its turn comes.
    }
    const Cell::Run run = cell.runs.empty() ? Cell::Run{} : cell.runs[0];
    hash.add(run.count);
    for (int64_t k = 0; k < std::min(run.count, kMostValues) && run.first != Cell::kNulls; ++k) {
      if (column.is_null(run.first + k)) continue;
      if (column.type().kind == ValueKind::kNumber) {
        hash.add(std::bit_cast<int64_t>(static_cast<double>(column.number(run.first + k))));
        continue;
      }
      std::string_view text = column.text(run.first + k);
      if (names_files || &column != &found) {
        text = text.substr(0, is_web_url(text) ? text.find('?') : text.size());
        text.remove_prefix(text.find_last_of("/\\") + 1);
      }
      hash.add(text.substr(0, kMostLetters));
    }
  });
}

}  // namespace feedline::tables
