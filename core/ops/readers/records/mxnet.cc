// readers.mxnet.
#include <cstring>

#include "ops/readers/records/record_source.h"

namespace feedline {
namespace {

struct ImageHeader {
  uint32_t num_labels;  // That follow the header. With 0, the one label is within it.
  float label;
  uint64_t ids[2];
};

void make_outputs(RunContext& context, const Records& records) {
  std::vector<std::string_view> images(records.all.size());
  std::vector<std::string_view> labels(records.all.size());
  context.for_each_sample([&](int64_t i) {
    const std::string_view record = records.all[i];
    ImageHeader header = {};
    std::memcpy(&header, record.data(), std::min(sizeof(header), record.size()));
    const size_t label_bytes = size_t{header.num_labels} * sizeof(float);
    if (record.size() < sizeof(header) + label_bytes) {
      fail(Status::kBadData, "its ", record.size(), " bytes are too few for an image's header and ",
           "labels");
    }
    labels[i] = label_bytes == 0 ? record.substr(offsetof(ImageHeader, label), sizeof(float))
                                 : record.substr(sizeof(header), label_bytes);
    images[i] = record.substr(sizeof(header) + label_bytes);
  });
  records.add_bytes(context, images);
  const Batch& output = context.add_output({DType::kFloat32, 1}, [&](int64_t i) {
    return Shape{static_cast<int64_t>(labels[i].size() / sizeof(float))};
  });
  context.for_each_sample(
      [&](int64_t i) { std::memcpy(output.data(i), labels[i].data(), labels[i].size()); });
}

const Registration kMxnetReader(reading_records(
    Schema("readers.mxnet", "Reads images and their labels from MXNet's RecordIO files.")
        .output({.name = "files", .doc = "Each record's image, still encoded."})
        .output({.name = "labels", .doc = "Its labels, as float32 of rank 1. Most have one."})
        .args(record_path_args("The `.idx` files, with a key and an offset on each line: one for "
                               "each of `path`, or one for all.")),
    [](const Args&) {
      return RecordFormat{kRecordIoFraming, {{"*.rec", "*.rec.gz", "*.recordio"}}, make_outputs};
    }));

}  // namespace
}  // namespace feedline
