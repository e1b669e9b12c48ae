// A data set that was opened without some of its files needs a pipeline that skips bad samples.
#pragma once

#include "base/error.h"
#include "dataset/reader.h"
#include "graph/options.h"

namespace feedline {

// `reader` may be null.
inline void check_undamaged(const Reader* reader, Skipping skipping) {
  const Error* damage = reader != nullptr ? reader->source().damage() : nullptr;
  if (damage == nullptr || skipping != Skipping::kNone) return;
  throw Error(damage->status(),
              cat(reader->label(), ": ", damage->what(),
                  "; a pipeline with on_error=skip reads the rest of the data set"),
              damage->fault());
}

}  // namespace feedline
