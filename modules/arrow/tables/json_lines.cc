// JSON Lines files. Each piece has the types that Arrow infers from its own lines.
#include <arrow/buffer.h>
#include <arrow/json/options.h>
#include <arrow/json/reader.h>
#include <arrow/type.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "bridge.h"
#include "table/column_names.h"

namespace feedline::tables {
namespace {

using Lines = std::span<const std::string_view>;
using Parsed = arrow::Result<std::shared_ptr<arrow::RecordBatch>>;

constexpr size_t kMostLinesInPiece = 50'000;
constexpr int kDeepest = 64;  // Parsers and their results recurse.

// Arrow takes text that looks like a date for one, which would then be given as a number.
std::shared_ptr<arrow::Field> with_dates_as_text(const std::shared_ptr<arrow::Field>& field) {
  arrow::FieldVector members = field->type()->fields();
  for (auto& member : members) member = with_dates_as_text(member);
  switch (field->type()->id()) {
    case arrow::Type::TIMESTAMP:
      return field->WithType(arrow::utf8());
    case arrow::Type::LIST:
      return field->WithType(arrow::list(members[0]));
    case arrow::Type::STRUCT:
      return field->WithType(arrow::struct_(members));
    default:
      return field;
  }
}

bool is_nested_too_deep(std::string_view line) {
  if (std::ranges::count(line, '[') + std::ranges::count(line, '{') <= kDeepest) return false;
  int depth = 0;
  bool is_in_text = false;
  for (size_t i = 0; i < line.size() && depth <= kDeepest; ++i) {
    if (line[i] == '"') is_in_text = !is_in_text;
    if (line[i] == '\\')
      ++i;
    else if (!is_in_text && (line[i] == '[' || line[i] == '{'))
      ++depth;
    else if (!is_in_text && (line[i] == ']' || line[i] == '}'))
      --depth;
  }
  return depth > kDeepest;
}

class JsonReader {
 public:
  JsonReader(TableFile& file, std::span<const std::string> wanted) : file_(file), wanted_(wanted) {}

  void add(Lines lines) {
    if (lines.empty() || try_to_add(lines).ok()) return;
    // Arrow also refuses members that change their type from line to line, wanted or not.
    std::vector<std::string> shortened;
    shortened.reserve(lines.size());
    for (const std::string_view line : lines) shortened.push_back(only_wanted_members(line));
    add_by_halves(std::vector<std::string_view>(shortened.begin(), shortened.end()));
  }

  void add_damaged(std::string_view line, std::string_view cause) {
    file_.pieces.push_back({.rows = 1});
    add_damaged_row(file_, next_row_++,
                    cat("'", excerpt(line), "' is not one JSON object: ", cause));
  }

 private:
  void note_column(const std::string& name) {
    constexpr size_t kMostNoted = 1000;
    std::vector<std::string>& names = file_.column_names;
    if (names.size() < kMostNoted && std::ranges::count(names, name) == 0) names.push_back(name);
  }

  std::string only_wanted_members(std::string_view line) {
    const auto object = nlohmann::json::parse(line, nullptr, false);
    if (!object.is_object()) return std::string(line);
    auto kept = nlohmann::json::object();
    for (auto member = object.begin(); member != object.end(); ++member) {
      note_column(member.key());
      if (is_wanted(member.key(), wanted_)) kept[member.key()] = *member;
    }
    return kept.dump();
  }

  void add_by_halves(Lines lines) {
    const arrow::Status status = try_to_add(lines);
    if (status.ok()) return;
    if (lines.size() == 1) {
      return add_damaged(lines[0], status.message().substr(0, status.message().find(" in row ")));
    }
    add_by_halves(lines.first(lines.size() / 2));
    add_by_halves(lines.subspan(lines.size() / 2));
  }

  arrow::Status try_to_add(Lines lines) {
    std::string text;
    for (const std::string_view line : lines) text.append(line).push_back('\n');
    const Parsed parsed = parse(std::make_shared<arrow::Buffer>(text));
    if (parsed.status().IsOutOfMemory()) throw std::bad_alloc();
    if (!parsed.ok()) return parsed.status();
    const int64_t rows = std::ssize(lines);
    if ((*parsed)->num_rows() != rows) return arrow::Status::Invalid("it holds several");
    file_.pieces.push_back({.rows = rows, .batch = exported(**parsed)});
    next_row_ += rows;
    return arrow::Status::OK();
  }

  Parsed parse(const std::shared_ptr<arrow::Buffer>& text) {
    auto options = arrow::json::ParseOptions::Defaults();
    Parsed all = arrow::json::ParseOne(options, text);
    if (!all.ok()) return all;
    for (const std::string& name : (*all)->schema()->field_names()) note_column(name);
    auto batch = value_of((*all)->SelectColumns(wanted_fields(*(*all)->schema(), wanted_)));
    arrow::FieldVector fields = batch->schema()->fields();
    for (auto& field : fields) field = with_dates_as_text(field);
    options.explicit_schema = arrow::schema(fields);
    if (options.explicit_schema->Equals(*batch->schema())) return batch;
    options.unexpected_field_behavior = arrow::json::UnexpectedFieldBehavior::Ignore;
    return arrow::json::ParseOne(options, text);
  }

  TableFile& file_;
  std::span<const std::string> wanted_;
  int64_t next_row_ = 0;
};

}  // namespace

std::unique_ptr<TableFile> open_json_lines(TextInput& input, const TableRequest& request) {
  auto file = std::make_unique<TableFile>();
  file->may_lack_columns = true;
  JsonReader reader(*file, request.columns);
  for (; !input.has_ended() || !input.text().empty(); input.read_more()) {
    std::vector<std::string_view> lines;
    while (!input.text().empty()) {
      const std::string_view line = input.text().substr(0, input.text().find('\n'));
      if (line.size() == input.text().size() && !input.has_ended()) break;
      input.consume(std::min(line.size() + 1, input.text().size()));
      if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
      if (is_nested_too_deep(line)) {
        reader.add(std::exchange(lines, {}));
        reader.add_damaged(line, cat("it is nested more than ", kDeepest, " levels deep"));
        continue;
      }
      lines.push_back(line);
      if (lines.size() == kMostLinesInPiece) reader.add(std::exchange(lines, {}));
    }
    reader.add(lines);
  }
  return file;
}

}  // namespace feedline::tables
