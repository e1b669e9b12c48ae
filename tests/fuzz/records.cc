// TFRecord and RecordIO files, plain or compressed, their index files, and Example messages.
#include "ops/readers/records/example.h"
#include "ops/readers/records/feature_spec.h"
#include "ops/readers/records/record_index.h"
#include "target.h"

namespace feedline {
namespace {

bool lies_within(std::string_view part, std::string_view whole) {
  return part.empty() ||
         (part.data() >= whole.data() && part.data() + part.size() <= whole.data() + whole.size());
}

void check_example(std::string_view example) {
  accepts({Status::kBadData}, [&] {
    for_each_feature(example, [&](std::string_view name, std::string_view feature) {
      expect(lies_within(name, example) && lies_within(feature, example), "features are inside");
      const FeatureValues values = values_in(feature);
      expect(values.size() <= std::ssize(feature), "each value takes a byte");
      for (const std::string_view text : values.strings) {
        expect(lies_within(text, feature), "strings are inside");
      }
    });
  });
}

void check_frame(std::string frame, const Framing& framing) {
  accepts({Status::kBadData}, [&] {
    expect(lies_within(framing.record_in(frame), frame), "a record is in its frame");
  });
}

void check_file(const std::shared_ptr<const File>& file, const Framing& framing) {
  ByteStream skipping(file, 0);
  ByteStream reading(file, 0);
  detect_compression(skipping, framing);
  detect_compression(reading, framing);
  for (const Extent extent : scan_records(skipping, framing).frames) {
    std::string frame;
    expect(framing.next_frame(reading, &frame) && std::ssize(frame) == extent.size,
           "reading finds the frames that skipping has");
    check_frame(std::move(frame), framing);
  }
}

}  // namespace

// No mutation keeps a checksum, so the parsers behind one get the input itself too.
void check(std::string_view input) {
  const std::shared_ptr<const File> file = local_file_system()->open(as_file(input));
  for (const Framing& framing : {kTfRecordFraming, kRecordIoFraming}) {
    check_file(file, framing);
    check_frame(std::string(input), framing);
    accepts({Status::kBadData}, [&] { framing.parse_index(input); });
  }
  check_example(input);
  accepts({Status::kInvalidArgument},
          [&] { expect(parse_feature_spec(input).fixed_count() > 0, "a shape holds values"); });
}

}  // namespace feedline
