// WebDataset shards: every member that is found lies within the file.
#include "ops/readers/shard_index.h"
#include "target.h"

void feedline::check(std::string_view input) {
  const Components wanted = {{"jpg;png", "cls"}, false, static_cast<IfMissing>(input.size() % 3)};
  ShardIndex index;
  const std::unique_ptr<File> file = local_file_system()->open(as_file(input));
  if (!accepts({Status::kBadData}, [&] { index = index_shard(*file, wanted); })) return;
  expect(std::ssize(index.extents) == 2 * index.keys.size(), "each sample has each output");
  for (const auto [offset, size] : index.extents) {
    expect(offset >= 0 && size >= 0 && size <= std::ssize(input) - offset, "members are inside");
  }
}
