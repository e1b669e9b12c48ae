// What lies between Arrow's C++ library and ours: its errors, its files and its batches.
#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include "formats.h"

namespace feedline::tables {

// Any failure but one of memory is the file's fault, as those of reading are thrown as Error.
void check(const arrow::Status& status);

template <class T>
T value_of(arrow::Result<T>&& result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

// A range of a File. Its errors pass through Arrow as exceptions, which keeps their Fault. So Arrow
// must be told to use no threads of its own.
class ArrowInput : public arrow::io::RandomAccessFile {
 public:
  ArrowInput(const File& file, int64_t start, int64_t size)
      : file_(file), start_(start), size_(size) {}
  explicit ArrowInput(const File& file) : ArrowInput(file, 0, file.version().size) {}

  using RandomAccessFile::ReadAt;
  arrow::Result<int64_t> ReadAt(int64_t position, int64_t count, void* to) override;
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t count) override;
  arrow::Result<int64_t> Read(int64_t count, void* to) override;
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t count) override;
  arrow::Status Seek(int64_t position) override;
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Result<int64_t> GetSize() override { return size_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  int64_t left_at(int64_t position, int64_t count) const;

  const File& file_;
  int64_t start_;
  int64_t size_;
  int64_t position_ = 0;
};

// The places of the schema's fields that are wanted.
std::vector<int> wanted_fields(const arrow::Schema& schema, std::span<const std::string> wanted);

// At any depth.
bool has_dictionary(const arrow::DataType& type);

// Without a copy.
std::shared_ptr<const ArrowBatch> exported(const arrow::RecordBatch& batch);

// Notes the columns of a file whose pieces stay in it.
void describe_columns(const std::shared_ptr<arrow::Schema>& schema,
                      std::span<const std::string> wanted, TableFile& file);

}  // namespace feedline::tables
