// Copying some rows out of a batch, which the arrow module does.
#pragma once

#include <memory>
#include <span>

#include "base/module.h"
#include "table/arrow_batch.h"

namespace feedline {

struct RowCopyHooks {
  static constexpr HooksName kName = {"arrow", "fdl_row_copy_hooks"};

  // `batch` is from TableFile::read. The result has memory of its own.
  std::shared_ptr<const ArrowBatch> (*copy)(const ArrowBatch& batch, std::span<const int64_t> rows);
};

}  // namespace feedline
