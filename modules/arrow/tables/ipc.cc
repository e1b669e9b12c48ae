// Arrow's own files, in the stream format that `datasets` saves and in the file format, which is a
// stream between a magic number and a footer. The footer does not count rows, so both are walked
// message by message.
#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/device.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/message.h>
#include <arrow/ipc/reader.h>

#include <cstring>
#include <deque>

#include "base/error.h"
#include "bridge.h"

namespace feedline::tables {
namespace {

using arrow::ipc::Message;
using arrow::ipc::MessageType;

struct MessagePlace {
  std::shared_ptr<arrow::Buffer> metadata;
  MessageType type = MessageType::NONE;
  int64_t body_start = 0;
  int64_t body_size = 0;
};

// Reads nothing, and adds up what it is asked for.
class CountingInput : public ArrowInput {
 public:
  using ArrowInput::ArrowInput;
  using ArrowInput::ReadAt;

  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t /*position*/,
                                                       int64_t count) override {
    bytes += std::clamp<int64_t>(count, 0, *GetSize());
    return std::make_shared<arrow::Buffer>(nullptr, 0);
  }

  int64_t bytes = 0;
};

class ListedMessages : public arrow::ipc::MessageReader {
 public:
  arrow::Result<std::unique_ptr<Message>> ReadNextMessage() override {
    if (messages.empty()) return nullptr;
    std::unique_ptr<Message> next = std::move(messages.front());
    messages.pop_front();
    return next;
  }

  std::deque<std::unique_ptr<Message>> messages;
};

// Polars writes a file's schema with no length before it. It ends where the next message begins.
MessagePlace read_bare_schema(ArrowInput& input) {
  constexpr int64_t kLongest = 4 << 20;
  const int64_t start = *input.Tell();
  const auto bytes = value_of(input.Read(kLongest));
  for (int64_t end = 0; end + 4 <= bytes->size(); end += 4) {
    if (std::memcmp(bytes->data() + end, "\xff\xff\xff\xff", 4) != 0) continue;
    const auto metadata = value_of(bytes->CopySlice(0, end));
    const auto message = Message::Open(metadata, nullptr);
    if (!message.ok()) continue;
    check(input.Seek(start + end));
    return {metadata, (*message)->type(), start + end, 0};
  }
  fail(Status::kBadData, "it is damaged or cut short: its schema cannot be read");
}

std::vector<MessagePlace> list_messages(const File& file) {
  ArrowInput input(file);
  const int64_t size = *input.GetSize();
  const auto read_int = [&] {
    int32_t number = 0;
    if (value_of(input.Read(sizeof number, &number)) != sizeof number) {
      fail(Status::kBadData, "it is cut short");
    }
    return number;
  };
  // The magic number's padding is zeros, and every message begins with -1.
  int32_t first = read_int();
  const bool is_file = first != -1;
  if (is_file) {
    read_int();
    while ((first = read_int()) == 0) continue;
  }
  check(input.Seek(*input.Tell() - 4));

  std::vector<MessagePlace> places;
  if (first != -1) places.push_back(read_bare_schema(input));
  while (*input.Tell() < size) {
    int32_t length = read_int();
    if (length == -1) length = read_int();
    if (length == 0) break;
    const auto metadata = value_of(input.Read(length));
    if (metadata->size() < length) fail(Status::kBadData, "it is cut short");
    const auto message = value_of(Message::Open(metadata, nullptr));
    const MessagePlace place = {metadata, message->type(), *input.Tell(), message->body_length()};
    if (place.body_size < 0 || place.body_size > size - place.body_start) {
      fail(Status::kBadData, "it is cut short");
    }
    places.push_back(place);
    check(input.Seek(place.body_start + place.body_size));
  }
  // In a file, unlike a stream, a dictionary may follow the batches that use it.
  const auto is_no_batch = [](auto& place) { return place.type != MessageType::RECORD_BATCH; };
  if (is_file) std::ranges::stable_partition(places, is_no_batch);
  return places;
}

class IpcFile : public TableFile {
 public:
  IpcFile(const File& file, std::span<const std::string> wanted) : places_(list_messages(file)) {
    if (places_.empty() || places_[0].type != MessageType::SCHEMA) {
      fail(Status::kBadData, "it is damaged: it does not begin with a schema");
    }
    arrow::ipc::DictionaryMemo memo;
    schema_ = value_of(arrow::ipc::ReadSchema(*message_at(file, places_[0]), &memo));
    describe_columns(schema_, wanted, *this);
    const arrow::ipc::IpcReadOptions options = options_for(wanted);
    for (const MessagePlace& place : places_) {
      if (place.type != MessageType::RECORD_BATCH) continue;
      batches_.push_back(&place);
      CountingInput body(file, place.body_start, place.body_size);
      // It is asked only for the sizes, and fails afterwards for want of dictionaries.
      std::ignore = arrow::ipc::ReadRecordBatch(*place.metadata, schema_, &memo, options, &body);
      pieces.push_back({count_rows(file, place), body.bytes});
    }
  }

  std::shared_ptr<const ArrowBatch> read(const File& file, int64_t piece,
                                         std::span<const std::string> columns) const override {
    const MessagePlace& place = *batches_[piece];
    const arrow::ipc::IpcReadOptions options = options_for(columns);
    std::shared_ptr<arrow::RecordBatch> batch;
    if (std::ranges::any_of(options.included_fields,
                            [&](int i) { return has_dictionary(*schema_->field(i)->type()); })) {
      batch = read_with_dictionaries(file, place, options);
    } else {
      ArrowInput body(file, place.body_start, place.body_size);
      const arrow::ipc::DictionaryMemo none;
      batch =
          value_of(arrow::ipc::ReadRecordBatch(*place.metadata, schema_, &none, options, &body));
    }
    check(batch->ValidateFull());  // The offsets are the file's own, and may point anywhere.
    return exported(*batch);
  }

 private:
  static std::unique_ptr<Message> message_at(const File& file, const MessagePlace& place) {
    ArrowInput body(file, place.body_start, place.body_size);
    return value_of(Message::Open(place.metadata, value_of(body.Read(place.body_size))));
  }

  // A damaged count could make an epoch of billions of bad samples, so a column has to confirm it.
  int64_t count_rows(const File& file, const MessagePlace& place) const {
    arrow::FieldVector first;
    if (schema_->num_fields() > 0) {
      // Its length comes first whatever its type, and this type needs no dictionary and no data.
      first.push_back(arrow::field("", arrow::null()));
    }
    CountingInput body(file, place.body_start, place.body_size);
    const arrow::ipc::DictionaryMemo none;
    const auto batch = value_of(arrow::ipc::ReadRecordBatch(*place.metadata, arrow::schema(first),
                                                            &none, options_for({}), &body));
    if (!first.empty() && batch->column_data(0)->length != batch->num_rows()) {
      fail(Status::kBadData, "it is damaged: its counts of rows disagree");
    }
    return batch->num_rows();
  }

  arrow::ipc::IpcReadOptions options_for(std::span<const std::string> columns) const {
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = false;
    options.included_fields = wanted_fields(*schema_, columns);
    return options;
  }

  // Only Arrow's reader of whole streams takes dictionaries, so it is given a stream of one batch.
  std::shared_ptr<arrow::RecordBatch> read_with_dictionaries(
      const File& file, const MessagePlace& last, const arrow::ipc::IpcReadOptions& options) const {
    auto listed = std::make_unique<ListedMessages>();
    for (const MessagePlace& place : std::span(places_.data(), &last + 1)) {
      if (place.type == MessageType::RECORD_BATCH && &place != &last) continue;
      listed->messages.push_back(message_at(file, place));
    }
    const auto reader =
        value_of(arrow::ipc::RecordBatchStreamReader::Open(std::move(listed), options));
    std::shared_ptr<arrow::RecordBatch> batch = value_of(reader->Next());
    if (!batch) fail(Status::kBadData, "it is damaged: a record batch is missing");
    if (std::ssize(options.included_fields) == schema_->num_fields()) return batch;
    // A copy, or the columns that are not wanted would stay in memory too.
    return value_of(batch->CopyTo(arrow::default_cpu_memory_manager()));
  }

  std::vector<MessagePlace> places_;
  std::vector<const MessagePlace*> batches_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace

std::unique_ptr<TableFile> open_ipc(const File& file, const TableRequest& request) {
  return std::make_unique<IpcFile>(file, request.columns);
}

}  // namespace feedline::tables
