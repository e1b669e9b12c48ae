// Opening a table's file in each format.
#pragma once

#include "table/table_file.h"

namespace feedline::tables {

// Of a text file. Arrow sets memory aside for each, whether it is wanted or not.
constexpr int64_t kMostColumns = 1 << 16;

enum class Compression : uint8_t { kNone, kGzip, kZstd, kBzip2 };

// A text file from start to end, without its compression and byte order mark.
class TextInput {
 public:
  TextInput(const File& file, Compression compression);
  ~TextInput();
  TextInput(const TextInput&) = delete;
  TextInput& operator=(const TextInput&) = delete;

  // What has been read and not yet consumed.
  std::string_view text() const { return std::string_view(buffer_).substr(consumed_); }
  bool has_ended() const { return has_ended_; }  // Whether `text` is all that is left.
  void consume(size_t count) { consumed_ += count; }

  // Makes `text` longer, unless the file has ended. Refuses a row that never seems to end.
  void read_more();

 private:
  struct Stream;
  std::unique_ptr<Stream> stream_;
  std::string buffer_;
  size_t consumed_ = 0;
  bool has_ended_ = false;
};

// The start of a row, fit for a message.
std::string excerpt(std::string_view text);

// Notes a damaged row, and refuses the file once it is clear that most rows are.
void add_damaged_row(TableFile& file, int64_t row, std::string cause);

std::unique_ptr<TableFile> open_csv(TextInput& input, std::string_view name,
                                    const TableRequest& request);
std::unique_ptr<TableFile> open_json_lines(TextInput& input, const TableRequest& request);
std::unique_ptr<TableFile> open_parquet(const File& file, const TableRequest& request);
std::unique_ptr<TableFile> open_ipc(const File& file, const TableRequest& request);

}  // namespace feedline::tables
