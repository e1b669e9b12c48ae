// Reading a table that stays in its files, for the cache of blocks.
#pragma once

#include "dataset/sample_gatherer.h"
#include "ops/readers/table/row_set.h"

namespace feedline::tables {

// A block is one of the set's pieces.
OpenBlock row_group_opener(const RowSet& rows);
CopyRows row_group_copier(const RowSet& rows);

// A block is a file, which is opened only then, and is said to have that many rows.
OpenBlock file_opener(Paths paths, std::vector<int64_t> counts, TableRequest request);

// For rows that any of these has given.
Row row_in(const BlockRow& row);

}  // namespace feedline::tables
