// The data set of readers.table: in memory, or read a block at a time.
#pragma once

#include <memory>

#include "dataset/source.h"
#include "op/args.h"

namespace feedline::tables {

std::unique_ptr<Source> open_table_source(const Args& args);

}  // namespace feedline::tables
