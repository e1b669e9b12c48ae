#include "ops/readers/table/piece.h"

#include "base/printable.h"
#include "base/text.h"
#include "io/paths.h"

namespace feedline::tables {
namespace {

constexpr int64_t kMostRows = int64_t{1} << 40;
constexpr int64_t kMostPieceBytes = int64_t{64} << 30;

Column find_column(const ArrowBatch& batch, const std::string& name) {
  try {
    return Column::find(batch, name);
  } catch (const Error& error) {
    throw error.within(cat("column '", name, "'"));
  }
}

// JSON never does, as its rows may leave out any member.
bool lacks(const TableFile& file, const std::string& column) {
  const ArrowBatch* batch = file.columns_in_file.get();
  if (batch == nullptr && !file.pieces.empty()) batch = file.pieces[0].batch.get();
  return !file.may_lack_columns && batch != nullptr && !find_column(*batch, column).exists();
}

void check_unchanged(const File& file, const TablePart& part) {
  const FileVersion now = file.version();
  if (now.size != part.version.size || now.modified != part.version.modified) {
    fail_bad_file("the file has changed since the pipeline was built");
  }
}

}  // namespace

void TablePart::set_file(std::shared_ptr<const TableFile> opened) {
  file = std::move(opened);
  for (const TablePiece& piece : file->pieces) {
    if (piece.rows < 0 || piece.rows > kMostRows - size()) {
      fail(Status::kBadData, "it is damaged: it claims to have ", piece.rows,
           " rows, and the limit is 2^40 in a file");
    }
    if (piece.bytes > kMostPieceBytes) {
      fail(Status::kBadData, "the columns of one row group would take ", piece.bytes >> 30,
           " GiB, and the limit is ", kMostPieceBytes >> 30, " GiB; write smaller row groups");
    }
    starts.push_back(size() + piece.rows);
  }
}

std::string TablePart::name_of(int64_t row) const {
  return name + (name.empty() ? "row " : ", row ") + std::to_string(row);
}

void open_part(const FileSystem& files, const TableRequest& request, TablePart& part) {
  const TableHooks& hooks = module_hooks<TableHooks>("reading a table's files");
  const std::unique_ptr<File> file = files.open(part.path);
  part.version = file->version();
  part.set_file(hooks.open(*file, name_in(part.path), request));
  for (const std::string& column : request.columns) {
    if (lacks(*part.file, column)) {
      throw Error(Status::kInvalidArgument, no_such_column(part, column), Fault::kBadSample);
    }
  }
}

Piece::Piece(std::shared_ptr<const TablePart> part, int64_t number,
             std::shared_ptr<const ArrowBatch> batch, std::span<const std::string> columns)
    : part_(std::move(part)), number_(number), batch_(std::move(batch)) {
  for (const std::string& name : columns) {
    columns_.push_back(batch_ ? find_column(*batch_, name) : Column());
  }
}

Piece::Piece(std::shared_ptr<const TablePart> part, int64_t number, size_t columns,
             const Error& damage)
    : part_(std::move(part)), number_(number), columns_(columns), damage_(damage) {}

std::shared_ptr<const Piece> read_piece(const FileSystem& files,
                                        const std::shared_ptr<const TablePart>& part,
                                        int64_t number, std::span<const std::string> columns) {
  std::shared_ptr<const ArrowBatch> batch = part->file->pieces[number].batch;
  if (part->file->columns_in_file && part->file->pieces[number].rows > 0) {
    // It is checked afterwards, when a remote file's version costs no request.
    const std::unique_ptr<File> file = files.open(part->path);
    try {
      batch = part->file->read(*file, number, columns);
    } catch (const Error& error) {
      if (error.fault() == Fault::kBadSample) check_unchanged(*file, *part);
      throw;
    }
    check_unchanged(*file, *part);
  }
  return std::make_shared<Piece>(part, number, std::move(batch), columns);
}

void Row::check() const {
  if (const std::optional<Error>& damage = piece->damage()) throw Error(*damage);
  const auto& damaged = piece->part().file->damaged_rows;
  const auto found = damaged.find(piece->first_row() + number);
  if (found != damaged.end()) fail(Status::kBadData, found->second);
}

std::string no_such_column(const TablePart& part, const std::string& column) {
  constexpr size_t kMostListed = 100;
  const std::vector<std::string>& all = part.file->column_names;
  const std::span<const std::string> listed(all.data(), std::min(all.size(), kMostListed));
  return cat("it has no column '", column, "'", suggestion(column, all), "; its columns are '",
             printable(join(listed, "', '")), "'", all.size() > kMostListed ? " and more" : "",
             part.file->is_untyped ? ". If it has no header, give 'column_names'" : "");
}

}  // namespace feedline::tables
