// Parquet files, a row group at a time.
//
// Reading photos is bound by the copies of their bytes. Arrow's reader makes up to four: from the
// file, out of the compression, into its dictionary, and into an array. So large values are left in
// their pages instead, and given as views: one copy, and one more if the pages are compressed.
#include <arrow/array/array_binary.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/util.h>
#include <arrow/buffer_builder.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <arrow/util/binary_view_util.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/encoding.h>

#include "base/error.h"
#include "bridge.h"
#include "parquet_footer.h"
#include "streaming_pool.h"
#include "table/column_names.h"

namespace feedline::tables {
namespace {

using parquet::Encoding;
using View = arrow::BinaryViewType::c_type;

constexpr int64_t kLargeValue = 1024;

template <class Task>
auto with_our_errors(const Task& task) {
  try {
    return task();
  } catch (const parquet::ParquetStatusException& error) {
    check(error.status());
    throw;
  } catch (const parquet::ParquetException& error) {
    fail(Status::kBadData, error.what());
  }
}

void require_sound(bool condition) {
  if (!condition) fail(Status::kBadData, "it is damaged: a page does not hold what it claims to");
}

parquet::ReaderProperties reader_properties() {
  parquet::ReaderProperties properties(streaming_pool());
  properties.set_page_checksum_verification(true);
  return properties;
}

bool is_viewable(Encoding::type encoding) {
  return encoding == Encoding::PLAIN || encoding == Encoding::PLAIN_DICTIONARY ||
         encoding == Encoding::RLE_DICTIONARY;
}

// Makes an array of views into the pages of one column chunk of byte arrays.
class PageViews {
 public:
  PageViews(const parquet::ColumnDescriptor& column, int64_t rows) : column_(column), rows_(rows) {}

  bool is_complete() const { return views_.length() == rows_; }

  void add(const parquet::Page& page) {
    pages_.push_back(page.buffer());
    if (page.type() == parquet::PageType::DICTIONARY_PAGE) {
      const int count = static_cast<const parquet::DictionaryPage&>(page).num_values();
      dictionary_ = plain_values({page.data(), static_cast<size_t>(page.size())}, count);
    } else {
      add_values(static_cast<const parquet::DataPage&>(page));
    }
  }

  // Whether each row has what holds the value, if that may be null.
  const std::vector<bool>& has_outermost() const { return has_outermost_; }

  std::shared_ptr<arrow::Array> finish() {
    const auto type =
        column_.logical_type()->is_string() ? arrow::utf8_view() : arrow::binary_view();
    const int64_t nulls = validity_.false_count();
    pages_.insert(pages_.begin(), {value_of(validity_.Finish()), value_of(views_.Finish())});
    return arrow::MakeArray(arrow::ArrayData::Make(type, rows_, std::move(pages_), nulls));
  }

 private:
  using Bytes = std::span<const uint8_t>;

  std::vector<View> plain_values(Bytes bytes, int64_t count) const {
    require_sound(count >= 0 && count <= std::ssize(bytes) / 4);
    std::vector<parquet::ByteArray> values(count);
    const auto decoder = parquet::MakeTypedDecoder<parquet::ByteArrayType>(Encoding::PLAIN);
    decoder->SetData(static_cast<int>(count), bytes.data(), static_cast<int>(bytes.size()));
    require_sound(decoder->Decode(values.data(), static_cast<int>(count)) == count);
    std::vector<View> views;
    views.reserve(count);
    for (const parquet::ByteArray& value : values) {
      views.push_back(arrow::util::ToBinaryView(
          value.ptr, static_cast<int32_t>(value.len), static_cast<int32_t>(pages_.size() - 1),
          static_cast<int32_t>(value.ptr - pages_.back()->data())));
    }
    return views;
  }

  std::vector<View> dictionary_values(Bytes bytes, int64_t count) const {
    std::vector<int32_t> indices(count);
    const auto decoder = parquet::MakeDictDecoder<parquet::ByteArrayType>(&column_);
    decoder->SetData(static_cast<int>(count), bytes.data(), static_cast<int>(bytes.size()));
    require_sound(decoder->DecodeIndices(static_cast<int>(count), indices.data()) == count);
    std::vector<View> views;
    views.reserve(count);
    for (const int32_t index : indices) {
      require_sound(index >= 0 && index < std::ssize(dictionary_));
      views.push_back(dictionary_[index]);
    }
    return views;
  }

  // A row has a value if its level is the greatest. Returns what follows the levels.
  Bytes read_levels(const parquet::DataPage& page, std::vector<int16_t>& levels) const {
    const int16_t greatest = column_.max_definition_level();
    const int count = page.num_values();
    parquet::LevelDecoder decoder;
    int64_t taken = 0;
    if (page.type() == parquet::PageType::DATA_PAGE_V2) {
      const auto& header = static_cast<const parquet::DataPageV2&>(page);
      const int32_t before = header.repetition_levels_byte_length();
      const int32_t size = header.definition_levels_byte_length();
      taken = int64_t{before} + size;
      require_sound(before >= 0 && size >= 0 && taken <= page.size());
      if (greatest > 0) decoder.SetDataV2(size, greatest, count, page.data() + before);
    } else if (greatest > 0) {
      const auto encoding =
          static_cast<const parquet::DataPageV1&>(page).definition_level_encoding();
      taken = decoder.SetData(encoding, greatest, count, page.data(), page.size());
    }
    require_sound(greatest == 0 || decoder.Decode(count, levels.data()) == count);
    return {page.data() + taken, static_cast<size_t>(page.size() - taken)};
  }

  void add_values(const parquet::DataPage& page) {
    require_sound(page.num_values() >= 0 && page.num_values() <= rows_ - views_.length());
    std::vector<int16_t> levels(page.num_values());
    const Bytes bytes = read_levels(page, levels);
    const int64_t count = std::ranges::count(levels, column_.max_definition_level());
    require_sound(is_viewable(page.encoding()));
    const std::vector<View> values = page.encoding() == Encoding::PLAIN
                                         ? plain_values(bytes, count)
                                         : dictionary_values(bytes, count);
    auto next = values.begin();
    for (const int16_t level : levels) {
      const bool is_there = level == column_.max_definition_level();
      has_outermost_.push_back(level > 0);
      check(validity_.Append(is_there));
      check(views_.Append(is_there ? *next++ : View{}));
    }
  }

  const parquet::ColumnDescriptor& column_;
  int64_t rows_;
  arrow::BufferVector pages_;
  std::vector<View> dictionary_;
  arrow::TypedBufferBuilder<View> views_;
  arrow::TypedBufferBuilder<bool> validity_;
  std::vector<bool> has_outermost_;
};

class ParquetFile : public TableFile {
 public:
  ParquetFile(const File& file, std::span<const std::string> wanted)
      : size_(file.version().size), metadata_(read_footer(file)) {
    std::shared_ptr<arrow::Schema> schema;
    check(parquet::arrow::FromParquetSchema(metadata_->schema(), parquet::ArrowReaderProperties(),
                                            metadata_->key_value_metadata(), &schema));
    describe_columns(schema, wanted, *this);
    const std::vector<Leaves> fields = fields_of(wanted);
    uint64_t rows = 0;
    for (int i = 0; i < metadata_->num_row_groups(); ++i) {
      const auto group = metadata_->RowGroup(i);
      TablePiece piece = {.rows = group->num_rows()};
      for (const Leaves& field : fields) piece.bytes += bytes_of(*group, field);
      pieces.push_back(piece);
      rows += piece.rows;
    }
    // A damaged count could make an epoch of billions of bad samples.
    if (rows != static_cast<uint64_t>(metadata_->num_rows())) {
      fail(Status::kBadData, "it is damaged: its counts of rows disagree");
    }
  }

  std::shared_ptr<const ArrowBatch> read(const File& file, int64_t piece,
                                         std::span<const std::string> columns) const override {
    return with_our_errors([&] { return read_group(file, static_cast<int>(piece), columns); });
  }

 private:
  using Leaves = std::vector<int>;  // Parquet's columns that make up one field of the table.

  std::vector<Leaves> fields_of(std::span<const std::string> wanted) const {
    std::vector<Leaves> fields;
    const parquet::schema::Node* last = nullptr;
    for (int leaf = 0; leaf < metadata_->num_columns(); ++leaf) {
      const parquet::schema::Node* field = metadata_->schema()->GetColumnRoot(leaf);
      if (!is_wanted(field->name(), wanted)) continue;
      if (std::exchange(last, field) != field) fields.emplace_back();
      fields.back().push_back(leaf);
    }
    return fields;
  }

  static int64_t bytes_of(const parquet::RowGroupMetaData& group, const Leaves& field) {
    constexpr int64_t kMost = int64_t{1} << 40;  // So that no claim makes a sum overflow.
    int64_t bytes = 0;
    for (const int leaf : field) {
      // Runs and dictionaries take more room once they are decoded.
      const auto chunk = group.ColumnChunk(leaf);
      bytes += std::max(std::clamp<int64_t>(chunk->total_uncompressed_size(), 0, kMost),
                        4 * std::clamp<int64_t>(chunk->num_values(), 0, kMost));
    }
    return bytes;
  }

  // True for large text or bytes, and for a struct of them, such as an image of `datasets`.
  bool suits_views(const parquet::RowGroupMetaData& group, const Leaves& field) const {
    const auto suits = [&](int leaf) {
      const parquet::ColumnDescriptor& column = *metadata_->schema()->Column(leaf);
      const auto chunk = group.ColumnChunk(leaf);
      return column.physical_type() == parquet::Type::BYTE_ARRAY &&
             (column.logical_type()->is_none() || column.logical_type()->is_string()) &&
             column.max_repetition_level() == 0 && column.path()->ToDotVector().size() <= 2 &&
             !chunk->crypto_metadata() && std::ranges::all_of(chunk->encodings(), [](auto kind) {
               return is_viewable(kind) || kind == Encoding::RLE || kind == Encoding::BIT_PACKED;
             });
    };
    return bytes_of(group, field) / kLargeValue >= group.num_rows() &&
           std::ranges::all_of(field, suits);
  }

  PageViews read_leaf_as_views(ArrowInput& input, const parquet::RowGroupMetaData& group,
                               int leaf) const {
    const auto chunk = group.ColumnChunk(leaf);
    int64_t start = chunk->data_page_offset();
    if (chunk->has_dictionary_page() && chunk->dictionary_page_offset() > 0) {
      start = std::min(start, chunk->dictionary_page_offset());
    }
    const auto pages = std::make_shared<arrow::io::BufferReader>(
        value_of(input.ReadAt(start, chunk->total_compressed_size())));
    const bool hides_compression = metadata_->writer_version().VersionLt(
        parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION());
    PageViews views(*metadata_->schema()->Column(leaf), group.num_rows());
    while (!views.is_complete()) {
      // A reader for each page, as one would decompress every page into the same memory.
      const auto page = parquet::PageReader::Open(pages, group.num_rows(), chunk->compression(),
                                                  reader_properties(), hides_compression)
                            ->NextPage();
      require_sound(page != nullptr);
      views.add(*page);
    }
    return views;
  }

  std::shared_ptr<arrow::Array> read_as_views(ArrowInput& input,
                                              const parquet::RowGroupMetaData& group,
                                              const Leaves& field) const {
    arrow::ArrayVector members;
    std::vector<std::string> names;
    const parquet::schema::Node& root = *metadata_->schema()->GetColumnRoot(field[0]);
    std::vector<bool> has_struct;
    for (const int leaf : field) {
      PageViews views = read_leaf_as_views(input, group, leaf);
      // Each member tells which structs are null, and a damaged one may disagree.
      if (members.empty()) has_struct = views.has_outermost();
      require_sound(!root.is_optional() || views.has_outermost() == has_struct);
      members.push_back(views.finish());
      names.push_back(metadata_->schema()->Column(leaf)->name());
    }
    if (root.is_primitive()) return members[0];
    return value_of(arrow::StructArray::Make(members, names));
  }

  std::shared_ptr<arrow::RecordBatch> read_by_arrow(const std::shared_ptr<ArrowInput>& input,
                                                    int group, const Leaves& leaves) const {
    parquet::ArrowReaderProperties properties(/*use_threads=*/false);
    properties.set_pre_buffer(false);
    const auto reader = value_of(parquet::arrow::FileReader::Make(
        arrow::default_memory_pool(),
        parquet::ParquetFileReader::Open(input, reader_properties(), metadata_), properties));
    const auto table = value_of(reader->ReadRowGroup(group, leaves));
    require_sound(table->num_rows() == pieces[group].rows);
    return value_of(table->CombineChunksToBatch());
  }

  std::shared_ptr<const ArrowBatch> read_group(const File& file, int index,
                                               std::span<const std::string> wanted) const {
    const auto input = std::make_shared<ArrowInput>(file, 0, size_);
    const auto group = metadata_->RowGroup(index);
    arrow::FieldVector fields;
    arrow::ArrayVector columns;
    Leaves others;
    for (const Leaves& field : fields_of(wanted)) {
      if (suits_views(*group, field)) {
        columns.push_back(read_as_views(*input, *group, field));
        fields.push_back(arrow::field(metadata_->schema()->GetColumnRoot(field[0])->name(),
                                      columns.back()->type()));
      } else {
        others.insert(others.end(), field.begin(), field.end());
      }
    }
    if (!others.empty()) {
      const auto batch = read_by_arrow(input, index, others);
      check(batch->Validate());
      for (const auto& column : batch->columns()) {
        // Arrow reads a dictionary's indices unchecked, and follows them when it copies a row.
        if (has_dictionary(*column->type())) check(column->ValidateFull());
      }
      std::ranges::copy(batch->schema()->fields(), std::back_inserter(fields));
      std::ranges::copy(batch->columns(), std::back_inserter(columns));
    }
    return exported(*arrow::RecordBatch::Make(arrow::schema(fields), group->num_rows(), columns));
  }

  int64_t size_;  // Asking a remote file for it would cost a request.
  std::shared_ptr<parquet::FileMetaData> metadata_;
};

}  // namespace

std::unique_ptr<TableFile> open_parquet(const File& file, const TableRequest& request) {
  return with_our_errors([&] { return std::make_unique<ParquetFile>(file, request.columns); });
}

}  // namespace feedline::tables
