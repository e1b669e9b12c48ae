// How one column of a table becomes one output of the reader.
#pragma once

#include "base/fingerprint.h"
#include "op/run_context.h"
#include "ops/readers/table/row_set.h"

namespace feedline::tables {

// It never changes once it is made, so any number of threads may use it.
class Output {
 public:
  Output() = default;
  virtual ~Output() = default;
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  // Adds the context's next output. Errors about a sample leave naming the column to the caller.
  virtual void add_to(RunContext& context, std::span<const int64_t> indices,
                      std::span<const Row> rows) const = 0;

  virtual std::span<const std::string> class_names() const { return {}; }

  // The file that a sample is read from, if that is known without reading the table. Otherwise "".
  virtual std::string file_of(int64_t /*index*/) const { return ""; }

  // See Source::samples_ahead and Source::expect.
  virtual int64_t samples_ahead() const { return 0; }
  virtual void expect(std::span<const int64_t> /*indices*/, bool /*starts_over*/) const {}
};

// What an Output is made from. The references last only while it is made.
struct OutputSetup {
  const Args& args;
  const std::shared_ptr<const Store>& store;
  const RowSet& rows;
  size_t place;  // Of the column, among those of the request.
  std::vector<std::string>& warnings;

  const std::string& name() const { return rows.request().columns[place]; }

  // Whether this argument lists the column.
  bool is_in(const char* argument) const;
};

// The type that holds the column's values in all the pieces. With `reads_text` the cells of text
// files tell their type. Without it, they and all numbers count as text.
CellType type_of_column(const OutputSetup& setup, bool reads_text);

// A value as text, or a number's digits, which `scratch` then holds.
std::string_view text_of(const Column& column, int64_t value, std::string& scratch);

// The number of the row's one value, or Cell::kNulls. For a column that has no lists.
int64_t value_in(const Row& row, const Column& column);

[[noreturn]] void fail_for_null();

// The names that `datasets` has stored for a column of labels, if any.
std::vector<std::string> stored_class_names(const OutputSetup& setup);

std::unique_ptr<Output> make_numbers_output(const OutputSetup& setup, const CellType& type);
std::unique_ptr<Output> make_bytes_output(const OutputSetup& setup);
std::unique_ptr<Output> make_labels_output(const OutputSetup& setup);

// Chooses among those three.
std::unique_ptr<Output> make_output(const OutputSetup& setup);

// Writes a number as an element, and fails as a bad sample if a whole type cannot hold it.
void store_number(long double number, DType dtype, std::byte* to);

// The same for the argument `fill_value`, whose failure is not the sample's.
void store_fill_value(std::optional<double> value, DType dtype, std::byte* to);

// Each row's number, with NaN for a null or for what is no number.
std::vector<double> numbers_of_column(const RowSet& rows, const std::string& name, char decimal);

// Adds the start of each of the column's cells, but neither bytes nor the folders of files, which
// may be mended or moved.
void add_to_fingerprint(const RowSet& rows, const std::string& name, bool names_files,
                        Fingerprint& hash);

}  // namespace feedline::tables
