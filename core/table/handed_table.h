// Tables that the program hands over.
//
// Arguments are numbers and text, so a table is named in them by a key, which finds it for as long
// as anything holds it. A stored graph has only that key, and no other process has a table by it.
#pragma once

#include <optional>

#include "data/batch.h"
#include "op/args.h"
#include "table/table_file.h"

namespace feedline {

struct HandedTable {
  std::shared_ptr<const TableFile> content;  // Its pieces are all in memory.
  std::optional<Value> rows;                 // Those of the content that count, in their order.
  std::string key;
};

// Reads the stream to its end, and keeps its arrays. The stream stays the caller's.
std::shared_ptr<const TableFile> table_from_stream(ArrowArrayStream& stream);

// What an argument's numbers were before they were widened and flattened.
struct ArrayForm {
  DType dtype;
  Shape shape;
};
using ArrayForms = std::map<std::string, ArrayForm, std::less<>>;

// A column for each argument. The first axis of one that has a form counts its rows.
std::shared_ptr<const TableFile> table_from_lists(const Args& columns, const ArrayForms& forms);

// `options` may hold `rows`.
std::shared_ptr<const HandedTable> hand_over(std::shared_ptr<const TableFile> content,
                                             const Args& options);

// The table that the argument `table` names, or null if there is none.
std::shared_ptr<const HandedTable> find_handed_table(const Args& args);

}  // namespace feedline
