#include "bridge.h"

#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/compressed.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/compression.h>

#include "base/error.h"
#include "streaming_pool.h"
#include "table/column_names.h"

namespace feedline::tables {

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
};

TextInput::TextInput(const File& file, Compression compression)
    : stream_(std::make_unique<Stream>(nullptr, std::make_shared<ArrowInput>(file))) {
  if (compression != Compression::kNone) {
    const auto kind = compression == Compression::kGzip   ? arrow::Compression::GZIP
                      : compression == Compression::kZstd ? arrow::Compression::ZSTD
                                                          : arrow::Compression::BZ2;
    stream_->codec = value_of(arrow::util::Codec::Create(kind));
    stream_->bytes =
        value_of(arrow::io::CompressedInputStream::Make(stream_->codec.get(), stream_->bytes));
  }
  read_more();
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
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
  const int64_t wanted = std::max(kLeastRead, kept);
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

std::shared_ptr<const ArrowBatch> exported(const arrow::RecordBatch& batch) {
  struct Exported {
    Owned<ArrowSchema> schema;
    Owned<ArrowArray> array;
    ArrowBatch batch = {&schema, &array};
  };
  const auto made = std::make_shared<Exported>();
  check(arrow::ExportRecordBatch(batch, &made->array, &made->schema));
  return {made, &made->batch};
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
