#include "ops/readers/table/row_set.h"

#include "io/tally.h"
#include "table/column_names.h"

namespace feedline::tables {
namespace {

constexpr int kOpeningThreads = 8;
constexpr size_t kMostFilesNamed = 100;

// Columns stay in their files if a row of them is this large, or all of them are.
constexpr double kLargeRow = 1 << 10;
constexpr double kLargeTable = 4.0 * (1 << 30);

std::string quoted(const TablePart& part) {
  return part.name.empty() ? "the table" : cat("the table '", part.name, "'");
}

// Whatever is not the file's own fault ends the opening.
void rethrow_unless_damage(const Error& error, const TablePart& part) {
  if (error.fault() != Fault::kBadSample) throw error.within(quoted(part));
}

}  // namespace

TableRequest request_from(const Args& args) {
  TableRequest request = {.columns = args.strings("columns"), .quote = args.string("quote")};
  if (args.has("delimiter")) request.delimiter = args.string("delimiter");
  if (args.has("column_names")) request.column_names = args.strings("column_names");
  return request;
}

RowSet::RowSet(std::shared_ptr<const Store> store, TableRequest request, Expanded files,
               bool stays_in_files)
    : store_(std::move(store)), request_(std::move(request)), files_(std::move(files)) {
  open_files();
  if (size() == 0) fail(Status::kNotFound, "the table '", paths().as_given(0), "' has no rows");
  is_in_memory_ = !stays_in_files && bytes_ < kLargeTable && bytes_ < kLargeRow * size();
  if (is_in_memory_) typed_ = read_all(request_.columns);
  for (size_t i = 0; i < pieces_.size() && !is_in_memory_; ++i) {
    const auto& [part, number] = pieces_[i];
    const std::shared_ptr<const ArrowBatch>& in_file = part->file->columns_in_file;
    if (in_file && number > 0) continue;
    typed_.push_back(std::make_shared<Piece>(
        part, number, in_file ? in_file : part->file->pieces[number].batch, request_.columns));
  }
  for (const auto& piece : typed_) {
    if (!piece->damage() || warnings_.size() >= kMostFilesNamed) continue;
    warnings_.push_back(cat("rows ", piece->first_row(), " to ", piece->end_row() - 1, " of ",
                            quoted(piece->part()), " are bad samples: ", piece->damage()->what()));
  }
  for (size_t k = 0; k < request_.columns.size(); ++k)
    require_column(typed_, k, request_.columns[k]);
}

RowSet::RowSet(TableRequest request, std::shared_ptr<const HandedTable> table)
    : request_(std::move(request)), handed_(std::move(table)) {
  if (handed_->rows) chosen_ = &std::get<Value::Ints>(handed_->rows->items());
  const auto part = std::make_shared<TablePart>();
  part->set_file(handed_->content);
  add(part);
  if (size() == 0) fail(Status::kNotFound, "the table has no rows");
  typed_ = read_all(request_.columns);
  for (size_t k = 0; k < request_.columns.size(); ++k)
    require_column(typed_, k, request_.columns[k]);
}

void RowSet::open_files() {
  const auto parts = std::make_shared<std::vector<TablePart>>();
  for (int64_t i = 0; i < paths().size(); ++i) {
    parts->push_back({paths().as_given(i), paths().absolute(i)});
  }
  Failures failures = store_->run_once(
      paths().size(),
      [parts, request = request_](const FileSystem& files, int64_t i) {
        open_part(files, request, (*parts)[i]);
      },
      kOpeningThreads);

  size_t left_out = 0;
  for (int64_t i = 0; i < paths().size(); ++i) {
    while (files_.starts[entry_starts_.size()] == i) entry_starts_.push_back(std::ssize(pieces_));
    const TablePart& part = (*parts)[i];
    if (!failures[i]) {
      add({parts, &part});
      continue;
    }
    rethrow_unless_damage(*failures[i], part);
    if (!damage_) damage_ = failures[i]->within(quoted(part));
    if (++left_out <= kMostFilesNamed) {
      warnings_.push_back(cat(quoted(part), " is left out: ", failures[i]->what()));
    }
  }
  entry_starts_.resize(files_.starts.size(), std::ssize(pieces_));
  if (left_out > kMostFilesNamed) warnings_.push_back(cat(left_out, " files are left out in all"));
  if (damage_ && size() == 0) throw Error(*damage_);
}

void RowSet::add(const std::shared_ptr<const TablePart>& part) {
  const TableFile& file = *part->file;
  for (int64_t number = 0; number < std::ssize(file.pieces); ++number) {
    pieces_.push_back({part, number});
    starts_.push_back(starts_.back() + file.pieces[number].rows);
    bytes_ += static_cast<double>(file.pieces[number].bytes);
  }
  if (!file.columns_in_file) text_bytes_ += static_cast<double>(part->version.size);
  if (warnings_.size() >= kMostFilesNamed) return;
  for (const std::string& text : file.warnings) warnings_.push_back(cat(quoted(*part), ": ", text));
  if (file.damaged_rows.empty()) return;
  const auto& [row, cause] = *file.damaged_rows.begin();
  warnings_.push_back(cat(quoted(*part), " has ", counted(std::ssize(file.damaged_rows), "bad row"),
                          ", starting with row ", row, ": ", cause));
}

void RowSet::require_column(const Pieces& pieces, size_t place, const std::string& name) const {
  if (std::ranges::any_of(pieces, [&](auto& piece) { return piece->column(place).exists(); }))
    return;
  const TablePart& part = pieces[0]->part();
  if (const std::optional<Error>& damage = pieces[0]->damage()) throw damage->within(quoted(part));
  fail(Status::kInvalidArgument, quoted(part), ": ", no_such_column(part, name));
}

Pieces RowSet::read_all(const std::vector<std::string>& columns) const {
  const auto pieces = std::make_shared<Pieces>(pieces_.size());
  if (handed_) {
    for (const auto& [part, number] : pieces_) {
      (*pieces)[number] =
          std::make_shared<Piece>(part, number, part->file->pieces[number].batch, columns);
    }
    return std::move(*pieces);
  }
  const Failures failures = store_->run_once(
      std::ssize(pieces_),
      [pieces, places = pieces_, columns](const FileSystem& files, int64_t i) {
        (*pieces)[i] = read_piece(files, places[i].part, places[i].number, columns);
      },
      kOpeningThreads);
  for (size_t i = 0; i < failures.size(); ++i) {
    if (!failures[i]) continue;
    const auto& [part, number] = pieces_[i];
    rethrow_unless_damage(*failures[i], *part);
    (*pieces)[i] = std::make_shared<Piece>(part, number, columns.size(), *failures[i]);
  }
  return std::move(*pieces);
}

int64_t RowSet::size() const { return chosen_ != nullptr ? std::ssize(*chosen_) : starts_.back(); }

int64_t RowSet::bytes_per_row() const {
  return 1 + static_cast<int64_t>((bytes_ + text_bytes_) / static_cast<double>(size()));
}

// The piece, and the row within it.
std::pair<int64_t, int64_t> RowSet::place_of(int64_t index) const {
  if (chosen_ != nullptr) index = (*chosen_)[index];
  const int64_t piece = std::ranges::upper_bound(starts_, index) - starts_.begin() - 1;
  return {piece, index - starts_[piece]};
}

Row RowSet::row_among(const Pieces& pieces, int64_t index) const {
  const auto [piece, row] = place_of(index);
  return {pieces[piece].get(), row};
}

std::string RowSet::name_of(int64_t index) const {
  if (handed_) return pieces_[0].part->name_of(index);  // As the program counts its rows.
  const auto [piece, row] = place_of(index);
  const auto& [part, number] = pieces_[piece];
  return part->name_of(part->starts[number] + row);
}

void RowSet::scan(const std::string& column, const Visit& visit) const {
  size_t place = std::ranges::find(request_.columns, column) - request_.columns.begin();
  const bool is_asked_for = place < request_.columns.size();
  const auto is_text = [](const PiecePlace& piece) { return !piece.part->file->columns_in_file; };
  if (!is_asked_for && !handed_ && std::ranges::any_of(pieces_, is_text)) {
    // A text file keeps only the columns that it was opened for.
    TableRequest request = request_;
    request.columns.push_back(column);
    const RowSet again(store_, request, files_, !is_in_memory_);
    require(again.size() == size(), "not all of the table's files have the column '", column, "'");
    return again.scan(column, visit);
  }
  Pieces read;
  if (!is_asked_for || !is_in_memory_) {
    read = read_all({column});
    place = 0;
    require_column(read, place, column);
  }
  const Pieces& pieces = read.empty() ? typed_ : read;
  const auto visit_row = [&](int64_t index, const Row& row) {
    if (index % (1 << 16) == 0) check_not_interrupted();
    visit(index, row, row.piece->column(place));
  };
  if (chosen_ != nullptr) {
    for (int64_t index = 0; index < size(); ++index) visit_row(index, row_among(pieces, index));
    return;
  }
  for (size_t i = 0; i < pieces.size(); ++i) {
    for (int64_t index = starts_[i]; index < starts_[i + 1]; ++index) {
      visit_row(index, {pieces[i].get(), index - starts_[i]});
    }
  }
}

}  // namespace feedline::tables
