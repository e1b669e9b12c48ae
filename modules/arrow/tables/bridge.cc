#include "bridge.h"

#include <arrow/array/array_base.h>
#include <arrow/array/builder_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/compressed.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/compression.h>

#include <algorithm>

#include "base/byte_order_mark.h"
#include "base/error.h"
#include "streaming_pool.h"
#include "table/column_names.h"
#include "table/row_copies.h"

namespace feedline::tables {
namespace {

struct ExportedBatch : ArrowBatch {
  std::shared_ptr<arrow::RecordBatch> original;
  Owned<ArrowSchema> own_schema;
  Owned<ArrowArray> own_array;
};

// A builder copies the bytes that views point to, whereas Concatenate would keep all their pages.
arrow::Result<std::shared_ptr<arrow::Array>> built_from(const arrow::Array& column,
                                                        std::span<const int64_t> rows) {
  ARROW_ASSIGN_OR_RAISE(const auto builder, arrow::MakeBuilder(column.type()));
  const arrow::ArraySpan cells(*column.data());
  for (const int64_t row : rows) ARROW_RETURN_NOT_OK(builder->AppendArraySlice(cells, row, 1));
  return builder->Finish();
}

std::shared_ptr<arrow::Array> copy_cells(const arrow::Array& column,
                                         std::span<const int64_t> rows) {
  auto built = built_from(column, rows);
  if (!built.status().IsNotImplemented()) return value_of(std::move(built));
  arrow::ArrayVector cells;  // Extension types, such as tensors, have no builder.
  for (const int64_t row : rows) cells.push_back(column.Slice(row, 1));
  return value_of(arrow::Concatenate(cells));
}

std::shared_ptr<const ArrowBatch> copy_rows(const ArrowBatch& batch,
                                            std::span<const int64_t> rows) {
  const arrow::RecordBatch& all = *static_cast<const ExportedBatch&>(batch).original;
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (int i = 0; i < all.num_columns(); ++i) {
    columns.push_back(copy_cells(*all.column(i), rows));
    fields.push_back(all.schema()->field(i)->WithType(columns.back()->type()));
  }
  return exported(*arrow::RecordBatch::Make(arrow::schema(fields), std::ssize(rows), columns));
}

}  // namespace

void check(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  if (!status.ok()) fail(Status::kBadData, status.message());
}

int64_t ArrowInput::left_at(int64_t position, int64_t count) const {
  if (position < 0 || count < 0 || position > size_) {
    fail(Status::kBadData, "it is damaged or cut short: it refers to a place beyond its end");
  }
  return std::min(count, size_ - position);
}

arrow::Result<int64_t> ArrowInput::ReadAt(int64_t position, int64_t count, void* to) {
  count = left_at(position, count);
  if (count > 0) file_.read(start_ + position, to, count);
  return count;
}

arrow::Result<std::shared_ptr<arrow::Buffer>> ArrowInput::ReadAt(int64_t position, int64_t count) {
  std::shared_ptr<arrow::Buffer> buffer =
      value_of(arrow::AllocateBuffer(left_at(position, count), streaming_pool()));
  check(ReadAt(position, buffer->size(), buffer->mutable_data()).status());
  return buffer;
}

arrow::Result<int64_t> ArrowInput::Read(int64_t count, void* to) {
  count = value_of(ReadAt(position_, count, to));
  position_ += count;
  return count;
}

arrow::Result<std::shared_ptr<arrow::Buffer>> ArrowInput::Read(int64_t count) {
  std::shared_ptr<arrow::Buffer> buffer = value_of(ReadAt(position_, count));
  position_ += buffer->size();
  return buffer;
}

arrow::Status ArrowInput::Seek(int64_t position) {
  position_ = position;
  return arrow::Status::OK();
}

struct TextInput::Stream {
  std::unique_ptr<arrow::util::Codec> codec;
  std::shared_ptr<arrow::io::InputStream> bytes;
  int64_t longest_read = INT64_MAX;  // So that a small file needs no large buffer.
};

TextInput::TextInput(const File& file, Compression compression)
    : stream_(std::make_unique<Stream>()) {
  const auto input = std::make_shared<ArrowInput>(file);
  stream_->bytes = input;
  if (compression != Compression::kNone) {
    const auto kind = compression == Compression::kGzip   ? arrow::Compression::GZIP
                      : compression == Compression::kZstd ? arrow::Compression::ZSTD
                                                          : arrow::Compression::BZ2;
    stream_->codec = value_of(arrow::util::Codec::Create(kind));
    stream_->bytes =
        value_of(arrow::io::CompressedInputStream::Make(stream_->codec.get(), stream_->bytes));
  } else {
    stream_->longest_read = value_of(input->GetSize()) + 1;
  }
  read_more();
  while (text().starts_with(kByteOrderMark)) consume(kByteOrderMark.size());
}

TextInput::~TextInput() = default;

void TextInput::read_more() {
  constexpr int64_t kLeastRead = 2 << 20;
  constexpr int64_t kLongestRow = 256 << 20;
  if (has_ended_) return;
  buffer_.erase(0, std::exchange(consumed_, 0));
  const int64_t kept = std::ssize(buffer_);
  if (kept >= kLongestRow) {
    fail(Status::kBadData,
         "it has a row of over 256 MiB, or a quote that is never closed: ", excerpt(buffer_));
  }
  // Doubling, as a long row is parsed again from its start after each read.
  const int64_t wanted = std::min(std::max(kLeastRead, kept), stream_->longest_read);
  buffer_.resize(kept + wanted);
  const int64_t got = value_of(stream_->bytes->Read(wanted, buffer_.data() + kept));
  buffer_.resize(kept + got);
  has_ended_ = got < wanted;
}

std::vector<int> wanted_fields(const arrow::Schema& schema, std::span<const std::string> wanted) {
  std::vector<int> places;
  for (int i = 0; i < schema.num_fields(); ++i) {
    if (is_wanted(schema.field(i)->name(), wanted)) places.push_back(i);
  }
  return places;
}

bool has_dictionary(const arrow::DataType& type) {
  return type.storage_id() == arrow::Type::DICTIONARY ||
         std::ranges::any_of(type.fields(),
                             [](auto& field) { return has_dictionary(*field->type()); });
}

std::shared_ptr<const ArrowBatch> exported(const arrow::RecordBatch& batch) {
  const auto made = std::make_shared<ExportedBatch>();
  made->original = arrow::RecordBatch::Make(batch.schema(), batch.num_rows(), batch.column_data());
  check(arrow::ExportRecordBatch(batch, &made->own_array, &made->own_schema));
  made->schema = &made->own_schema;
  made->array = &made->own_array;
  return made;
}

void describe_columns(const std::shared_ptr<arrow::Schema>& schema,
                      std::span<const std::string> wanted, TableFile& file) {
  arrow::FieldVector fields;
  for (const int i : wanted_fields(*schema, wanted)) fields.push_back(schema->field(i));
  file.column_names = schema->field_names();
  file.columns_in_file =
      exported(*value_of(arrow::RecordBatch::MakeEmpty(arrow::schema(fields, schema->metadata()))));
}

}  // namespace feedline::tables

FDL_MODULE_EXPORT const feedline::RowCopyHooks fdl_row_copy_hooks = {feedline::tables::copy_rows};
