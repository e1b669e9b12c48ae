// JSON Lines files. Each piece has the types that Arrow infers from its own lines.
#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>
#include <arrow/json/options.h>
#include <arrow/json/reader.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <functional>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "bridge.h"
#include "json_survey.h"
#include "table/column_names.h"

namespace feedline::tables {
namespace {

using Lines = std::span<const std::string_view>;
using Parsed = arrow::Result<std::shared_ptr<arrow::RecordBatch>>;
using Field = std::shared_ptr<arrow::Field>;
using Text = std::shared_ptr<arrow::Buffer>;

// Whether the text can be parsed with a field of this type.
using Fits = std::function<bool(const Field&)>;

Field with_members(const Field& field, const arrow::FieldVector& members) {
  const bool is_list = field->type()->id() == arrow::Type::LIST;
  return field->WithType(is_list ? arrow::list(members[0]) : arrow::struct_(members));
}

Parsed parse_fields(const Text& text, arrow::FieldVector fields) {
  auto options = arrow::json::ParseOptions::Defaults();
  options.explicit_schema = arrow::schema(std::move(fields));
  options.unexpected_field_behavior = arrow::json::UnexpectedFieldBehavior::Ignore;
  Parsed parsed = arrow::json::ParseOne(options, text);
  if (parsed.status().IsOutOfMemory()) throw std::bad_alloc();
  return parsed;
}

bool exceeds_int64(const arrow::DoubleArray& numbers) {
  return std::any_of(numbers.begin(), numbers.end(), [](std::optional<double> number) {
    return std::isfinite(number.value_or(0)) && std::abs(number.value_or(0)) >= 0x1p63;
  });
}

class JsonReader {
 public:
  JsonReader(TableFile& file, std::span<const std::string> wanted) : file_(file), wanted_(wanted) {}

  void add(Lines lines, const JsonSurvey& survey) {
    has_long_integer_ = survey.has_long_integer();
    if (lines.empty() || try_to_add(lines).ok()) return;
    // Arrow also refuses members that change their type from line to line, wanted or not.
    std::vector<std::string> shortened;
    shortened.reserve(lines.size());
    for (const std::string_view line : lines) shortened.push_back(only_wanted_members(line));
    add_by_halves(std::vector<std::string_view>(shortened.begin(), shortened.end()));
  }

  void add_damaged(std::string_view line, std::string_view cause) {
    file_.pieces.push_back({.rows = 1});
    add_damaged_row(file_, next_row_++, cat("'", excerpt(line), "' ", cause));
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
      const std::string cause = status.message().substr(0, status.message().find(" in row "));
      return add_damaged(lines[0], "is not one JSON object: " + cause);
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

  Parsed parse(const Text& text) {
    Parsed all = arrow::json::ParseOne(arrow::json::ParseOptions::Defaults(), text);
    if (!all.ok()) return all;
    for (const std::string& name : (*all)->schema()->field_names()) note_column(name);
    auto batch = value_of((*all)->SelectColumns(wanted_fields(*(*all)->schema(), wanted_)));
    arrow::FieldVector fields = batch->schema()->fields();
    const Fits fits = [&](const Field& field) { return parse_fields(text, {field}).ok(); };
    for (int i = 0; i < batch->num_columns(); ++i) {
      fields[i] = exact_field(fields[i], batch->column_data(i), fits, fields[i]->name());
    }
    if (arrow::schema(fields)->Equals(*batch->schema())) return batch;
    return parse_fields(text, fields);
  }

  // Arrow takes text that looks like a date for one, and whole numbers past int64 for floats.
  Field exact_field(const Field& field, const std::shared_ptr<arrow::ArrayData>& values,
                    const Fits& fits, const std::string& column) {
    const arrow::Type::type type = field->type()->id();
    if (type == arrow::Type::TIMESTAMP) return field->WithType(arrow::utf8());
    if (type == arrow::Type::DOUBLE && has_long_integer_ &&
        exceeds_int64(arrow::DoubleArray(values))) {
      if (Field whole = field->WithType(arrow::uint64()); fits(whole)) return whole;
      warn_of_rounding(column);
    }
    arrow::FieldVector members = field->type()->fields();
    const Fits member_fits = [&](const Field& each) { return fits(with_members(field, {each})); };
    for (size_t i = 0; i < members.size(); ++i) {
      members[i] = exact_field(members[i], values->child_data[i], member_fits, column);
    }
    return members.empty() ? field : with_members(field, members);
  }

  void warn_of_rounding(const std::string& column) {
    std::string warning = cat("column '", excerpt(column), "' has numbers that neither int64 nor ",
                              "uint64 holds together, so they are rounded to float64; to keep ",
                              "every digit, save them as text");
    if (std::ranges::count(file_.warnings, warning) > 0) return;
    file_.warnings.push_back(std::move(warning));
  }

  TableFile& file_;
  std::span<const std::string> wanted_;
  int64_t next_row_ = 0;
  bool has_long_integer_ = false;  // Among the lines at hand.
};

}  // namespace

std::unique_ptr<TableFile> open_json_lines(TextInput& input, const TableRequest& request) {
  auto file = std::make_unique<TableFile>();
  file->may_lack_columns = true;
  JsonReader reader(*file, request.columns);
  for (; !input.has_ended() || !input.text().empty(); input.read_more()) {
    std::vector<std::string_view> lines;
    JsonSurvey survey;
    while (!input.text().empty()) {
      const std::string_view line = input.text().substr(0, input.text().find('\n'));
      if (line.size() == input.text().size() && !input.has_ended()) break;
      input.consume(std::min(line.size() + 1, input.text().size()));
      if (line.find_first_not_of(kJsonSpaces) == std::string_view::npos) continue;
      survey.add(line);
      if ((survey.is_overfull() || !survey.flaw().empty()) && !lines.empty()) {
        reader.add(std::exchange(lines, {}), survey);
        (survey = {}).add(line);
      }
      if (const std::string cause = survey.passed_limit(); !cause.empty()) {
        reader.add_damaged(line, "is refused: " + cause);
        survey = {};
      } else if (!survey.flaw().empty()) {
        reader.add_damaged(line, cat("is not one JSON object: ", survey.flaw()));
        survey = {};
      } else {
        lines.push_back(line);
      }
    }
    reader.add(lines, survey);
  }
  return file;
}

}  // namespace feedline::tables
