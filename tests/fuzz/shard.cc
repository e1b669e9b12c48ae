// WebDataset shards: every member that is found lies within the file, and a stream has the same
// samples whether they are read or passed over.
#include "ops/readers/shard_streams.h"
#include "target.h"

void feedline::check(std::string_view input) {
  const auto wanted = std::make_shared<const Components>(
      Components{{"jpg;png", "cls"}, false, static_cast<IfMissing>(input.size() % 3)});
  const std::shared_ptr<const File> file = local_file_system()->open(as_file(input));
  const auto count_streamed = [&](StreamedSample* sample) {
    int64_t count = 0;
    accepts({Status::kBadData}, [&] {
      const auto stream = stream_tar(std::make_unique<ByteStream>(file, 0), wanted);
      for (Rows rows; stream->next(sample, rows);) ++count;
    });
    return count;
  };
  StreamedSample sample;
  expect(count_streamed(&sample) == count_streamed(nullptr), "resuming finds the same samples");

  ShardIndex index;
  ByteStream stream(file, 0);
  if (!accepts({Status::kBadData}, [&] { index = index_shard(stream, *wanted); })) return;
  expect(std::ssize(index.extents) == 2 * index.keys.size(), "each sample has each output");
  const int64_t end = index.is_compressed ? stream.position() : std::ssize(input);
  for (const auto [offset, size] : index.extents) {
    expect(offset >= 0 && size >= 0 && size <= end - offset, "members are inside");
  }
}
