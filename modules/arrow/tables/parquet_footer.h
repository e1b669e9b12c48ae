// Reading a Parquet file's footer.
//
// Arrow makes a tree of the schema by recursion, with no limit, so a deep one overflows the stack.
// It offers no way to see the schema before that. So the footer's Thrift is walked here first.
#pragma once

#include <parquet/metadata.h>

#include "io/file_system.h"

namespace feedline::tables {

// Refuses a schema that is nested too deep.
std::shared_ptr<parquet::FileMetaData> read_footer(const File& file);

}  // namespace feedline::tables
