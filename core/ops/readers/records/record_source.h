// A data set of record files, indexed or streamed, for any framing and any kind of record.
#pragma once

#include <functional>

#include "dataset/source.h"
#include "io/name_filter.h"
#include "op/run_context.h"
#include "ops/readers/records/framing.h"

namespace feedline {

// The checked records of one step.
struct Records {
  std::vector<std::string_view> all;  // That of a slot which has failed is empty.
  BufferPtr memory;  // If set, it holds them all, and is of the kind that outputs have.

  // Adds the next output from one part of each record, without a copy if that can be.
  void add_bytes(RunContext& context, const std::vector<std::string_view>& parts) const;
};

struct RecordFormat {
  const Framing& framing;
  NameFilter typical_names;
  std::function<void(RunContext&, const Records&)> make_outputs;
};

// `path` and `index_path`, which come first. `index_doc` says what the latter holds.
std::vector<ArgSpec> record_path_args(const std::string& index_doc);

// Makes it a reader of records, with the arguments for streaming and storage.
Schema reading_records(Schema schema, std::function<RecordFormat(const Args&)> format_for);

}  // namespace feedline
