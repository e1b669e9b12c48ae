// Where the records of a set of files lie.
#pragma once

#include "io/paths.h"
#include "io/store.h"
#include "ops/readers/records/framing.h"
#include "ops/readers/shard_damage.h"

namespace feedline {

struct RecordFile {
  FileVersion version;
  bool is_compressed = false;
  bool was_read_through = false;
  std::vector<Extent> frames;   // A frame may well have the offset 0.
  std::optional<Error> damage;  // Why it has no more of them.
};

// Goes from header to header, or through all of a compressed file.
RecordFile scan_records(ByteStream& stream, const Framing& framing);

struct RecordIndex {
  std::vector<RecordFile> files;
  ShardDamage damage;  // With the other warnings too.
};

// `index_paths` has none, or one for each file. Where frames have no sizes it may also have one for
// all, whose offsets run on from file to file. There is at least one record.
RecordIndex index_records(const Store& store, const std::shared_ptr<const Paths>& paths,
                          const Paths& index_paths, const Framing& framing);

}  // namespace feedline
