// The metadata of streamed sets: no count that is found is negative.
#include "ops/readers/shard_counts.h"

#include "target.h"

void feedline::check(std::string_view input) {
  CountsFile file;
  if (!accepts({Status::kBadData}, [&] { file = CountsFile(input); })) return;
  for (const char* path : {"set/a.tar", "successes", "toy-train.tfrecord-00001-of-00002"}) {
    expect(file.count_of(path).value_or(0) >= 0, "a count is not negative");
  }
}
