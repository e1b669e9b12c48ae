// A column of class names, as their numbers or as a vector with a 1 for each.
#include <charconv>
#include <cstring>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/accents.h"
#include "base/printable.h"
#include "base/text.h"
#include "ops/readers/table/output.h"
#include "table/cell_text.h"
#include "table/column_names.h"

namespace feedline::tables {
namespace {

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

// pandas writes 3.0 for 3 in a column that has nulls, and R writes NA for those. This gives "3" and
// "" for them, and nothing for what is neither a whole number nor a null.
std::optional<std::string> plain_whole_number(std::string_view name, char decimal) {
  const size_t mark = name.find(decimal);
  if (mark != name.npos && (mark == 0 || name.find_first_not_of('0', mark + 1) != name.npos)) {
    return std::nullopt;
  }
  const Reading reading = read_cell(name.substr(0, mark), decimal);
  if (reading.spelling == Spelling::kInteger) return number_as_text(reading.number);
  return reading.spelling == Spelling::kNull ? std::optional<std::string>("") : std::nullopt;
}

class LabelsOutput : public Output {
 public:
  explicit LabelsOutput(const OutputSetup& setup)
      : place_(setup.place),
        is_multi_label_(setup.is_in("multi_label")),
        decimal_(setup.args.string("decimal")[0]) {
    if (is_multi_label_) separator_ = setup.args.string("label_separator");
    if (setup.args.has("fill_value")) fill_value_ = setup.args.floats("fill_value")[0];
    const CellType type = type_of_column(setup, false);
    if (type.depth > 1) {
      fail(Status::kWrongType, "it holds ", describe(type), ", expected names or lists of names");
    }
    type_ = is_multi_label_ ? SampleType{setup.args.dtype_or(DType::kFloat32), 1}
                            : SampleType{DType::kInt32, type.depth};

    if (setup.args.has("class_names")) {
      names_ = setup.args.strings("class_names");
    } else if (names_ = stored_class_names(setup); !names_.empty()) {
      for (int32_t i = 0; i < std::ssize(names_); ++i) numbers_.emplace(std::to_string(i), i);
      return;
    } else {
      collect_names(setup);
      warn_of_near_twins(setup);
      warn_of_odd_names(setup);
    }
    are_numbers_ = std::ranges::all_of(names_, [&](const std::string& name) {
      return plain_whole_number(name, decimal_) == name;
    });
    for (int32_t i = 0; i < std::ssize(names_); ++i) {
      require(numbers_.emplace(trimmed(names_[i]), i).second, "argument 'class_names' has '",
              names_[i], "' twice");
    }
  }

  std::span<const std::string> class_names() const override { return names_; }

  void add_to(RunContext& context, std::span<const int64_t> /*indices*/,
              std::span<const Row> rows) const override {
    std::vector<Cell> cells(rows.size());
    const Batch& output = context.add_output(type_, [&](int64_t i) {
      Cell& cell = cells[i];
      rows[i].piece->column(place_).find_cell(rows[i].number, cell);
      if (cell.is_null && !fill_value_) fail_for_null();
      if (is_multi_label_) return Shape{std::ssize(names_)};
      if (cell.shape.rank() == type_.rank) return cell.shape;
      if (!cell.is_null) fail(Status::kBadData, "its type is not that of the table's first file");
      cell.runs.clear();
      return Shape::zeros(type_.rank);
    });
    context.for_each_sample([&](int64_t i) {
      const Column& column = rows[i].piece->column(place_);
      if (is_multi_label_) return write_vector(column, cells[i], output.data(i));
      int32_t* to = output.data<int32_t>(i);
      for_each_name(column, cells[i], [&](std::string_view name) {
        if (name.empty())
          store_fill_value(fill_value_, DType::kInt32, reinterpret_cast<std::byte*>(to));
        if (!name.empty()) *to = number_of(name);
        ++to;
      });
    });
  }

 private:
  // A name is empty for a null. Only text that is not in a list is split.
  template <class Visit>
  void for_each_name(const Column& column, const Cell& cell, const Visit& visit) const {
    const bool splits = is_multi_label_ && column.type().depth == 0;
    std::string scratch;
    const auto visit_name = [&](std::string_view name) {
      if (!are_numbers_ || numbers_.contains(name)) return visit(name);
      visit(plain_whole_number(name, decimal_).value_or(std::string(name)));
    };
    for (const Cell::Run& run : cell.runs) {
      for (int64_t k = 0; k < run.count; ++k) {
        std::string_view text =
            run.first == Cell::kNulls ? "" : text_of(column, run.first + k, scratch);
        for (size_t end = 0; splits && (end = text.find(separator_)) != text.npos;) {
          visit_name(trimmed(text.substr(0, end)));
          text.remove_prefix(end + separator_.size());
        }
        visit_name(trimmed(text));
      }
    }
  }

  void collect_names(const OutputSetup& setup) {
    bool has_typed_text = false;
    Cell cell;
    setup.rows.scan(setup.name(), [&](int64_t, const Row& row, const Column& column) {
      const bool splits = is_multi_label_ && column.type().depth == 0;
      has_typed_text |=
          column.type().kind > ValueKind::kNumber && !splits && !row.piece->part().file->is_untyped;
      column.find_cell(row.number, cell);
      for_each_name(column, cell, [&](std::string_view name) {
        if (!name.empty() && !numbers_.contains(name)) numbers_.emplace(name, 0);
      });
    });
    for (const auto& [name, number] : numbers_) names_.push_back(name);
    numbers_.clear();
    std::ranges::sort(names_);
    if (!has_typed_text) sort_if_whole_numbers();
  }

  void sort_if_whole_numbers() {
    std::vector<std::string> plain;
    for (const std::string& name : names_) {
      const std::optional<std::string> number = plain_whole_number(name, decimal_);
      if (!number) return;
      if (!number->empty()) plain.push_back(*number);
    }
    if (plain.empty()) return;
    std::ranges::sort(plain, {}, [](auto& name) { return read_cell(name, '.').number; });
    plain.erase(std::ranges::unique(plain).begin(), plain.end());
    names_ = std::move(plain);
  }

  // "none" is left out, as it is a usual name for a class.
  void warn_of_odd_names(const OutputSetup& setup) const {
    const Piece& first = *setup.rows.typed_pieces()[0];
    const bool splits = is_multi_label_ && first.column(place_).type().depth == 0;
    for (const std::string& name : names_) {
      const char* advice = nullptr;
      if (splits && (name.starts_with("['") || name.starts_with("[\""))) {
        advice = "a list that has been saved as text is not parsed, so save only its names";
      } else if (splits && separator_ == " " && name.find_first_of(",;|") != name.npos) {
        advice = "names are split at spaces unless 'label_separator' is given";
      } else if (first.part().file->is_untyped && loose_name(name) != "none" &&
                 read_cell(name, decimal_).spelling == Spelling::kNull) {
        advice = "among names, only an empty cell is null";
      }
      if (advice == nullptr) continue;
      return setup.warnings.push_back(cat(
          "column '", setup.name(), "' has '", printable(name.substr(0, 100)),
          "', which is taken for a class: ", advice, "; to confirm the class, give 'class_names'"));
    }
  }

  std::string describe_near_twins() const {
    std::unordered_map<std::string, std::string_view> by_loose_name;
    for (const std::string& name : names_) {
      const std::string loose = loose_name(name.substr(0, name.find_last_not_of(".,;") + 1));
      const auto [earlier, is_new] = by_loose_name.emplace(loose, name);
      if (is_new) continue;
      return cat("both '", printable(earlier->second), "' and '", printable(name), "'");
    }
    return describe_accent_twins(names_);
  }

  void warn_of_near_twins(const OutputSetup& setup) const {
    const std::string twins = describe_near_twins();
    if (twins.empty()) return;
    setup.warnings.push_back(
        cat("column '", setup.name(), "' has ", twins,
            ", which are taken for two classes; to confirm that, give 'class_names'"));
  }

  int32_t number_of(std::string_view name) const {
    const auto found = numbers_.find(name);
    if (found != numbers_.end()) return found->second;
    fail(Status::kBadData, "'", printable(name.substr(0, 100)), "' is not among the ",
         names_.size(), " class names", suggestion(name, names_));
  }

  void write_vector(const Column& column, const Cell& cell, std::byte* to) const {
    const size_t width = size_of(type_.dtype);
    if (cell.is_null) {
      for (size_t k = 0; k < names_.size(); ++k) {
        store_fill_value(fill_value_, type_.dtype, to + k * width);
      }
      return;
    }
    std::fill_n(to, names_.size() * width, std::byte{0});
    for_each_name(column, cell, [&](std::string_view name) {
      if (!name.empty()) store_number(1, type_.dtype, to + number_of(name) * width);
    });
  }

  size_t place_;
  bool is_multi_label_;
  char decimal_;
  bool are_numbers_ = false;  // The classes, which cells may then spell in other ways.
  std::string separator_;
  std::optional<double> fill_value_;
  SampleType type_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, int32_t, TextHash, std::equal_to<>> numbers_;
};

}  // namespace

// `datasets` describes its columns in JSON, where a ClassLabel may stand within a list's "feature".
std::vector<std::string> stored_class_names(const OutputSetup& setup) {
  const Piece& first = *setup.rows.typed_pieces()[0];
  const ArrowBatch* batch = first.part().file->columns_in_file.get();
  if (batch == nullptr) batch = first.batch();
  if (batch == nullptr || first.column(setup.place).type().kind != ValueKind::kNumber) return {};
  const auto all =
      nlohmann::json::parse(metadata_of(*batch->schema, "huggingface"), nullptr, false);
  const nlohmann::json* at = &all;
  const auto enter = [&](const std::string& key) {
    if (!at->is_object()) return false;
    for (auto member = at->begin(); member != at->end(); ++member) {
      if (member.key() == key) return (at = &*member) != nullptr;
    }
    return false;
  };
  const auto enter_lists = [&] {
    while (enter("feature")) continue;
  };
  if (!enter("info") || !enter("features")) return {};
  for (std::string path = setup.name(); !enter(path); enter_lists()) {
    const size_t dot = path.find('.');
    if (dot == std::string::npos || !enter(path.substr(0, dot))) return {};
    path.erase(0, dot + 1);
  }
  enter_lists();
  if (!enter("names") || !at->is_array()) return {};
  if (!std::all_of(at->begin(), at->end(), [](auto& name) { return name.is_string(); })) return {};
  return at->get<std::vector<std::string>>();
}

std::unique_ptr<Output> make_labels_output(const OutputSetup& setup) {
  return std::make_unique<LabelsOutput>(setup);
}

}  // namespace feedline::tables
