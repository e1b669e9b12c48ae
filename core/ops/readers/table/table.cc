// readers.table.
#include <algorithm>

#include "base/error.h"
#include "dataset/blocks.h"
#include "op/schema.h"
#include "op/storage_args.h"
#include "ops/readers/table/sources.h"

namespace feedline::tables {
namespace {

constexpr const char* kRoles[] = {"read_files", "categories", "multi_label", "as_text"};

void check_roles(const GivenArgs& given) {
  const Value::Strings& columns = given.values.strings("columns");
  std::map<std::string, std::string_view> roles;
  for (const std::string_view role : kRoles) {
    if (!given.has(role)) continue;
    for (const std::string& name : given.values.strings(role)) {
      require(std::ranges::count(columns, name) > 0, "argument '", role, "' has '", name,
              "', which is not among 'columns': ", join(columns));
      const std::string_view earlier = roles.emplace(name, role).first->second;
      require(earlier == role, "the column '", name, "' is in both '", earlier, "' and '", role,
              "'");
    }
  }
  const auto labels = std::ranges::count_if(roles, [](const auto& entry) {
    return entry.second == "categories" || entry.second == "multi_label";
  });
  require(!given.has("class_names") || labels == 1,
          "argument 'class_names' needs exactly one column in 'categories' or 'multi_label'");
  require(!given.has("samples_per_shard") || labels == 0 || given.has("class_names"),
          "with 'samples_per_shard' the files are not searched for names, so give 'class_names'");
  if (!given.has("read_files")) given.warn_if_given("file_suffix", "without 'read_files'");
  if (!given.has("multi_label")) given.warn_if_given("label_separator", "without 'multi_label'");
}

void check_arguments(const GivenArgs& given) {
  require(given.has("paths") || given.has("table"),
          "one of the arguments 'paths' and 'table' is required");
  given.at_most_one_of({"paths", "table"});
  check_roles(given);
  const Args& values = given.values;
  require(!values.string("label_separator").empty(), "argument 'label_separator' is empty");
  const auto is_mark = [](const std::string& text) {
    return text.size() == 1 && text != "\n" && text != "\r";
  };
  if (given.has("delimiter")) {
    require(is_mark(values.string("delimiter")), "argument 'delimiter' is '",
            values.string("delimiter"), "', expected one ASCII character");
  }
  const std::string& quote = values.string("quote");
  require(quote.empty() || is_mark(quote), "argument 'quote' is '", quote,
          "', expected one ASCII character or none");
  const std::string& decimal = values.string("decimal");
  require(decimal == "." || decimal == ",", "argument 'decimal' is '", decimal,
          "', expected '.' or ','");
  if (!given.has("table")) return;
  for (const char* name : {"delimiter", "quote", "decimal", "column_names", "stream",
                           "samples_per_shard", "shuffle_window"}) {
    given.warn_if_given(name, "without 'paths'");
  }
  require(!given.has("proportions"), "argument 'proportions' needs 'paths'");
}

ArgSpec names(std::string name, std::string doc) {
  return {.name = std::move(name),
          .type = ArgType::kString,
          .doc = std::move(doc),
          .min_count = 0,
          .max_count = kAnyCount};
}

const Registration kTableReader(
    Schema("readers.table",
           "Reads the rows of a table: from CSV, TSV, JSON Lines, Parquet or Arrow files, which "
           "needs the arrow module, or from a table that the program hands over.")
        .output({.name = "columns",
                 .doc = "For each of `columns`, its cell. A number is a scalar of its own type, a "
                        "list has one axis more than its items, and text and bytes are uint8 of "
                        "rank 1. An image or audio column of `datasets` gives its file's bytes."})
        .output_for_each("columns")
        .arg({.name = "paths",
              .type = ArgType::kString,
              .doc = "Files, patterns such as `data/train-*.parquet`, or folders.",
              .max_count = kAnyCount,
              .is_path = true})
        .arg({.name = "table",
              .type = ArgType::kString,
              .doc = "A table in memory, in place of `paths`. A stored graph does not hold it."})
        .arg({.name = "columns",
              .type = ArgType::kString,
              .doc = "The columns to read, in any letter case. `objects.bbox` is a member of the "
                     "struct `objects`.",
              .required = true,
              .max_count = kAnyCount})
        .arg(names("read_files", "Those of `columns` that name files, whose bytes are then given."))
        .arg({.name = "file_root",
              .type = ArgType::kString,
              .doc = "What those names are relative to. By default the folder of the table's file.",
              .is_path = true})
        .arg({.name = "file_suffix",
              .type = ArgType::kString,
              .doc = "What is added to each name of `read_files`, such as `.jpg`."})
        .arg(names("categories",
                   "Those of `columns` that name a class, whose place among the sorted names is "
                   "then given, as int32."))
        .arg(names("multi_label",
                   "Those of `columns` that name any number of classes, in a list or in text. Each "
                   "gives a float32 for every class: 1 if it is named, and otherwise 0."))
        .arg({.name = "label_separator",
              .type = ArgType::kString,
              .doc = "What stands between the names in the text of `multi_label`.",
              .default_value = " "})
        .arg({.name = "class_names",
              .type = ArgType::kString,
              .doc = "The classes in their order, such as those of the training set. By default "
                     "those that occur.",
              .max_count = kAnyCount})
        .arg(names("as_text", "Those of `columns` that give text even where they hold numbers."))
        .arg(
            {.name = "dtype",
             .type = ArgType::kDType,
             .doc = "The type of all columns of numbers, and of `multi_label`. By default each has "
                    "its own."})
        .arg({.name = "fill_value",
              .type = ArgType::kFloat,
              .doc = "What a null number gives; null text, bytes and lists are then empty. Without "
                     "it a null is a bad sample.",
              .non_finite = true})
        .arg({.name = "delimiter",
              .type = ArgType::kString,
              .doc = "Between the cells of CSV. By default the comma, tab, semicolon or `|` with "
                     "which the header has `columns`."})
        .arg(
            {.name = "quote",
             .type = ArgType::kString,
             .doc = "Around the cells of CSV that hold a delimiter or a line break. Empty if there "
                    "is none.",
             .default_value = "\""})
        .arg({.name = "decimal",
              .type = ArgType::kString,
              .doc = "The decimal mark of CSV: a point or a comma.",
              .default_value = "."})
        .arg({.name = "column_names",
              .type = ArgType::kString,
              .doc = "The names of all the columns of a CSV file that has no header.",
              .max_count = kAnyCount})
        .arg(
            {.name = "stream",
             .type = ArgType::kBool,
             .doc = "Read Parquet and Arrow files a row group at a time, even if their columns are "
                    "small enough to be kept in memory.",
             .default_value = false})
        .arg({.name = "samples_per_shard",
              .type = ArgType::kInt,
              .doc = "The rows in each file, or one number for all. The files are then streamed, "
                     "and only the first is opened in advance.",
              .max_count = kAnyCount,
              .min = 0})
        .args(block_args())
        .check(check_arguments)
        .reader(open_table_source)
        .args(storage_args()));

}  // namespace
}  // namespace feedline::tables
