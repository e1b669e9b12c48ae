// CSV and TSV files. Arrow splits them into cells, which all stay text: their types follow from
// all the files of a table together.
#include <arrow/array/builder_binary.h>
#include <arrow/csv/parser.h>
#include <arrow/record_batch.h>
#include <arrow/util/utf8.h>

#include <utility>

#include "base/error.h"
#include "bridge.h"
#include "table/column_names.h"

namespace feedline::tables {
namespace {

using arrow::csv::BlockParser;
using arrow::csv::ParseOptions;

constexpr int kRowsLookedAt = 21;  // For the header and the delimiter.

std::string_view text_of(const uint8_t* data, uint32_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

bool is_blank(std::string_view text, char delimiter) {
  const std::string filling = {' ', '\t', '\r', '\n', delimiter};
  return text.find_first_not_of(filling) == std::string_view::npos;
}

// A row that may be the header, or the first row of a file that has none.
struct FirstRow {
  char delimiter = ',';
  size_t start = 0;
  size_t end = 0;
  std::vector<std::string> cells;
};

FirstRow row_at(std::string_view text, size_t start, ParseOptions options, char delimiter) {
  options.delimiter = delimiter;
  BlockParser parser(options, -1, -1, 1);
  uint32_t size = 0;
  check(parser.ParseFinal(text.substr(start), &size));
  FirstRow row = {delimiter, start, start + size};
  if (parser.num_rows() == 0) return row;
  check(parser.VisitLastRow([&](const uint8_t* data, uint32_t length, bool) {
    row.cells.emplace_back(trimmed(text_of(data, length)));
    return arrow::Status::OK();
  }));
  return row;
}

std::string delimiters_to_try(std::string_view name, const TableRequest& request) {
  if (!request.delimiter.empty()) return request.delimiter;
  return name.find(".tsv") != std::string_view::npos ? "\t,;|" : ",\t;|";
}

// The header is the row, and the delimiter the one, that give the most of the wanted columns. So
// nothing is guessed that the program has not confirmed by naming them.
FirstRow find_header(std::string_view text, const std::string& delimiters,
                     std::span<const std::string> wanted, const ParseOptions& options) {
  FirstRow best;
  std::pair<int64_t, size_t> best_score = {-1, 0};
  size_t start = 0;
  for (int line = 0; line < kRowsLookedAt && best_score.first < std::ssize(wanted); ++line) {
    start = text.find_first_not_of("\r\n", start);
    if (start == std::string_view::npos) break;
    for (const char delimiter : delimiters) {
      FirstRow row = row_at(text, start, options, delimiter);
      const int64_t found = std::ranges::count_if(wanted, [&](const std::string& column) {
        return std::ranges::count(row.cells, loose_name(column), loose_name) > 0;
      });
      const std::pair score = {found, row.cells.size()};
      if (best.start == start ? score > best_score : found > best_score.first) {
        best = std::move(row);
        best_score = score;
      }
    }
    start = text.find_first_of("\r\n", start);
  }
  return best;
}

// With no header, the delimiter is the one that gives the most rows as many cells as they have
// names.
FirstRow find_first_row(std::string_view text, const std::string& delimiters, size_t width,
                        const ParseOptions& options) {
  const auto count_fitting = [&](char delimiter) {
    int count = 0;
    FirstRow row;
    for (int line = 0; line < kRowsLookedAt && row.end < text.size(); ++line) {
      row = row_at(text, row.end, options, delimiter);
      count += row.cells.size() == width ? 1 : 0;
    }
    return count;
  };
  return row_at(text, 0, options, std::ranges::max(delimiters, {}, count_fitting));
}

// As in "id, name, age".
bool has_spaces_after(char delimiter, std::string_view header) {
  return std::ranges::adjacent_find(header, [&](char letter, char next) {
           return letter == delimiter && next != ' ';
         }) == header.end();
}

// Blank lines, comments and Excel's line "sep=;" hold nothing that could be missed.
void warn_of_titles(std::string_view above, char delimiter, TableFile& file) {
  while (!above.empty()) {
    const std::string_view line = above.substr(0, above.find_first_of("\r\n"));
    above.remove_prefix(std::min(line.size() + 1, above.size()));
    if (is_blank(line, delimiter) || line.starts_with('#') || line.starts_with("sep=")) continue;
    file.warnings.push_back(cat("the lines above its header were passed over, from '",
                                excerpt(line), "' on; to confirm that, begin them with #"));
    return;
  }
}

class CsvReader {
 public:
  // With `is_spaced`, a space after a delimiter belongs to that, and not to the cell.
  CsvReader(TableFile& file, ParseOptions options, std::span<const std::string> wanted,
            bool is_spaced)
      : file_(file),
        options_(std::move(options)),
        width_(std::ssize(file.column_names)),
        is_spaced_(is_spaced) {
    arrow::FieldVector fields;
    for (int i = 0; i < width_; ++i) {
      if (!is_wanted(file.column_names[i], wanted)) continue;
      wanted_.push_back(i);
      fields.push_back(arrow::field(file.column_names[i], arrow::utf8()));
    }
    schema_ = arrow::schema(fields);
    options_.invalid_row_handler = [this](const arrow::csv::InvalidRow& row) {
      note_ragged(row);
      return arrow::csv::InvalidRowResult::Skip;
    };
  }

  // Adds a piece of the whole rows at the start of `text`, and returns how long they are.
  size_t add_piece(std::string_view text, bool is_last) {
    rows_.clear();
    BlockParser parser(options_, static_cast<int32_t>(width_), 0);
    uint32_t size = 0;
    check(is_last ? parser.ParseFinal(text, &size) : parser.Parse(text, &size));
    text = text.substr(0, size);
    rows_.resize(parser.total_num_rows());
    mark_blank_rows(parser);
    if (width_ > 1) mark_repeated_headers(parser);
    if (!arrow::util::ValidateUTF8(text)) mark_other_encodings(parser);
    if (std::ranges::count(text, '\n') > std::ssize(rows_)) look_for_open_quotes(parser);
    if (options_.quoting && !has_warned_) look_for_text_after_quotes(text);

    arrow::ArrayVector columns;
    for (const int column : wanted_) columns.push_back(cells_of(parser, column));
    const int64_t first = next_row_;
    for (Row& row : rows_) {
      if (row.is_blank) continue;
      if (!row.damage.empty()) add_damaged_row(file_, next_row_, std::move(row.damage));
      ++next_row_;
    }
    const int64_t count = next_row_ - first;
    if (count > 0 || (file_.pieces.empty() && is_last)) {
      file_.pieces.push_back(
          {.rows = count, .batch = exported(*arrow::RecordBatch::Make(schema_, count, columns))});
    }
    return size;
  }

 private:
  struct Row {
    bool is_ragged = false;  // The parser has no cells for it.
    bool is_blank = true;
    bool is_header = true;
    std::string damage;
  };

  static constexpr const char* kQuoteAdvice = "; if quotes are just text here, give quote=\"\"";

  void note_ragged(const arrow::csv::InvalidRow& found) {
    rows_.resize(found.number + 1);
    Row& row = rows_.back();
    row.is_ragged = true;
    row.is_blank = is_blank(found.text, options_.delimiter);
    if (row.is_blank) return;
    const bool spans_lines = found.text.find('\n') != std::string_view::npos;
    row.damage = cat("it has ", found.actual_columns, " cells, expected ", width_, ": '",
                     excerpt(found.text), "'", spans_lines ? kQuoteAdvice : "");
  }

  // Calls `visit` with each row that has cells, and its cell in this column.
  template <class Visit>
  void for_each_cell(const BlockParser& parser, int column, const Visit& visit) {
    auto row = rows_.begin();
    check(parser.VisitColumn(column, [&](const uint8_t* data, uint32_t size, bool) {
      while (row->is_ragged) ++row;
      visit(*row++, text_of(data, size));
      return arrow::Status::OK();
    }));
  }

  void mark_blank_rows(const BlockParser& parser) {
    int64_t blank = parser.num_rows();
    for (int column = 0; column < width_ && blank > 0; ++column) {
      for_each_cell(parser, column, [&](Row& row, std::string_view cell) {
        if (!row.is_blank || trimmed(cell).empty()) return;
        row.is_blank = false;
        --blank;
      });
    }
  }

  // Files that have been joined end to end have them. They count as blank rows.
  void mark_repeated_headers(const BlockParser& parser) {
    int64_t headers = parser.num_rows();
    for (int column = 0; column < width_ && headers > 0; ++column) {
      for_each_cell(parser, column, [&](Row& row, std::string_view cell) {
        if (!row.is_header || trimmed(cell) == file_.column_names[column]) return;
        row.is_header = false;
        --headers;
      });
    }
    if (headers == 0) return;
    for (Row& row : rows_) {
      if (row.is_ragged || !row.is_header) continue;
      row.is_blank = true;
      if (std::exchange(has_repeated_header_, true)) continue;
      file_.warnings.push_back(
          cat("its header comes again before row ", number_of(row), ", and was passed over"));
    }
  }

  int64_t number_of(const Row& row) const {
    return next_row_ +
           std::count_if(rows_.data(), &row, [](const Row& each) { return !each.is_blank; });
  }

  void mark_other_encodings(const BlockParser& parser) {
    for (const int column : wanted_) {
      for_each_cell(parser, column, [&](Row& row, std::string_view cell) {
        if (arrow::util::ValidateUTF8(cell)) return;
        row.damage = cat("column '", file_.column_names[column], "': '", excerpt(cell),
                         "' is not UTF-8; save the file as UTF-8");
      });
    }
  }

  // A cell that begins with a quote takes in all the rows up to the next quote.
  void look_for_open_quotes(const BlockParser& parser) {
    for (int column = 0; column < width_ && width_ > 1 && !has_warned_; ++column) {
      for_each_cell(parser, column, [&](const Row& row, std::string_view cell) {
        const int64_t breaks = std::ranges::count(cell, '\n');
        const int64_t delimiters = std::ranges::count(cell, options_.delimiter);
        const bool ends_the_file =
            cell.ends_with('\n') && delimiters == (breaks - 1) * (width_ - 1);
        if (has_warned_ || delimiters == 0) return;
        if (delimiters != breaks * (width_ - 1) && !ends_the_file) return;
        has_warned_ = true;
        file_.warnings.push_back(cat("row ", number_of(row), ", column '",
                                     file_.column_names[column],
                                     "' has a quoted cell that seems to hold further rows: '",
                                     excerpt(cell), "'", kQuoteAdvice));
      });
    }
  }

  // The parser drops the quotes of `"Yes," he said` without a word.
  void look_for_text_after_quotes(std::string_view text) {
    const char quote = options_.quote_char;
    if (text.find(quote) == std::string_view::npos) return;
    const std::string ends = {options_.delimiter, '\r', '\n'};
    size_t row = 0;
    int column = 0;
    for (size_t start = 0; start < text.size() && row < rows_.size();) {
      size_t end = start;
      while (end < text.size() && text[end] == quote) {  // A doubled quote opens it again.
        end = std::min(text.find(quote, end + 1), text.size() - 1) + 1;
      }
      const size_t closed = end;
      end = std::ranges::find_first_of(text.substr(end), ends) - text.begin();
      const std::string_view cell = text.substr(start, end - start);
      if (closed > start && !trimmed(text.substr(closed, end - closed)).empty() &&
          !rows_[row].is_ragged && column < width_ &&
          (std::ranges::count(wanted_, column) > 0 || std::ranges::count(cell, '\n') > 0)) {
        has_warned_ = true;
        return file_.warnings.push_back(
            cat("row ", number_of(rows_[row]), ", column '", file_.column_names[column],
                "' goes on after its closing quote, and loses its quotes: '", excerpt(cell), "'",
                kQuoteAdvice));
      }
      const bool ends_row = end == text.size() || text[end] != options_.delimiter;
      if (ends_row && (column > 0 || !cell.empty())) ++row;
      column = ends_row ? 0 : column + 1;
      start = end + 1;
    }
  }

  std::shared_ptr<arrow::Array> cells_of(const BlockParser& parser, int column) {
    int64_t bytes = 0;
    for_each_cell(parser, column, [&](Row&, std::string_view cell) { bytes += std::ssize(cell); });
    arrow::StringBuilder cells;
    check(cells.Reserve(std::ssize(rows_)));
    check(cells.ReserveData(bytes));
    const Row* next = rows_.data();
    const auto add_ragged_rows_up_to = [&](const Row* end) {
      for (; next < end; ++next) {
        if (!next->is_blank) cells.UnsafeAppendNull();
      }
    };
    for_each_cell(parser, column, [&](const Row& row, std::string_view cell) {
      add_ragged_rows_up_to(&row);
      ++next;
      if (is_spaced_ && column > 0 && cell.starts_with(' ')) cell.remove_prefix(1);
      if (!row.is_blank) row.damage.empty() ? cells.UnsafeAppend(cell) : cells.UnsafeAppendNull();
    });
    add_ragged_rows_up_to(rows_.data() + rows_.size());
    return value_of(cells.Finish());
  }

  TableFile& file_;
  ParseOptions options_;
  int64_t width_;
  bool is_spaced_;
  std::vector<int> wanted_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Row> rows_;  // Of the piece at hand.
  int64_t next_row_ = 0;
  bool has_warned_ = false;  // Of quotes.
  bool has_repeated_header_ = false;
};

}  // namespace

std::unique_ptr<TableFile> open_csv(TextInput& input, std::string_view name,
                                    const TableRequest& request) {
  arrow::util::InitializeUTF8();
  ParseOptions options = ParseOptions::Defaults();
  options.newlines_in_values = true;
  options.quoting = !request.quote.empty();
  if (options.quoting) options.quote_char = request.quote[0];
  const std::string delimiters = delimiters_to_try(name, request);
  const FirstRow first =
      request.column_names.empty()
          ? find_header(input.text(), delimiters, request.columns, options)
          : find_first_row(input.text(), delimiters, request.column_names.size(), options);
  options.delimiter = first.delimiter;

  auto file = std::make_unique<TableFile>();
  file->is_untyped = true;
  file->column_names = request.column_names.empty() ? first.cells : request.column_names;
  if (std::ssize(file->column_names) > kMostColumns) {
    fail(Status::kBadData, "it has more than ", kMostColumns, " columns, the limit");
  }
  warn_of_titles(input.text().substr(0, first.start), first.delimiter, *file);
  const bool is_header =
      std::ranges::equal(first.cells, file->column_names, {}, loose_name, loose_name);
  const bool is_spaced =
      is_header &&
      has_spaces_after(first.delimiter, input.text().substr(first.start, first.end - first.start));
  input.consume(is_header ? first.end : first.start);

  CsvReader reader(*file, options, request.columns, is_spaced);
  const auto is_there = [&](const std::string& name) { return is_wanted(name, request.columns); };
  if (std::ranges::none_of(file->column_names, is_there)) {
    reader.add_piece("\n", true);  // What is wrong is then the header, not the rows.
    return file;
  }
  do {
    const size_t size = reader.add_piece(input.text(), input.has_ended());
    input.consume(size);
    if (size == 0 && input.has_ended()) break;
    if (size == 0 || input.text().size() < 4096) input.read_more();
  } while (!input.has_ended() || !input.text().empty());
  return file;
}

}  // namespace feedline::tables
