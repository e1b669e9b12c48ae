// The two ways to read a WebDataset shard from front to back. A sample's parts are its components.
#pragma once

#include "ops/readers/sample_stream.h"
#include "ops/readers/shard_index.h"

namespace feedline {

// Without an index. As for the webdataset library, a sample is a run of neighbours with one key,
// and metadata such as __meta__ is none.
std::unique_ptr<SampleStream> stream_tar(std::unique_ptr<ByteStream> bytes,
                                         std::shared_ptr<const Components> wanted);

// By its index, whose samples have `outputs` components each.
std::unique_ptr<BlockReader> read_by_index(std::function<std::unique_ptr<ByteStream>()> open,
                                           std::shared_ptr<const ShardIndex> index, size_t outputs);

}  // namespace feedline
