// Reads a list of files as people and spreadsheets write one.
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "ops/readers/input_file.h"
#include "ops/readers/listing.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSeparators = " \t,;|";

constexpr int kMostHeadings = 10;
constexpr size_t kLongestQuote = 200;

struct Line {
  std::string name;
  std::optional<int32_t> label;
};

bool exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::string read_text(const std::string& path) {
  try {
    const InputFile file(path);
    std::string text(file.size(), '\0');
    file.read(0, text.data(), file.size());
    return text;
  } catch (const Error& error) {
    throw error.within(cat("the file list '", path, "'"));
  }
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSeparators), text.size()));
  return text.substr(0, text.find_last_not_of(kSeparators) + 1);
}

// Spreadsheets quote a field, and double the quotes inside it.
std::string unquoted(std::string_view text) {
  if (text.size() < 2 || text.front() != '"' || text.back() != '"') return std::string(text);
  std::string plain;
  for (size_t i = 1; i + 1 < text.size(); i += text[i] == '"' ? 2 : 1) plain += text[i];
  return plain;
}

// A whole number, which a spreadsheet or NumPy may have written as "+3", "3.0" or "3.00e+00".
std::optional<int32_t> parse_label(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  // "3.000" is three thousand in some countries.
  const bool grouped = text.size() > 4 && text[text.size() - 4] == '.' &&
                       text.find_first_of("eE") == std::string_view::npos;
  const bool whole = number == std::rint(number) && number >= INT32_MIN && number <= INT32_MAX;
  return whole && !grouped ? std::optional(static_cast<int32_t>(number)) : std::nullopt;
}

std::vector<std::string> cells_of(std::string_view row, char separator) {
  std::vector<std::string> cells(1);
  bool in_quotes = false;
  for (const char letter : row) {
    in_quotes ^= letter == '"';
    if (letter == separator && !in_quotes) {
      cells.emplace_back();
    } else {
      cells.back() += letter;
    }
  }
  for (std::string& cell : cells) cell = unquoted(trimmed(cell));
  return cells;
}

// Where a table's header says that the names and the labels are.
struct Columns {
  char separator;
  size_t count;
  size_t name;
  size_t label;

  Line parse(std::string_view row) const {
    std::vector<std::string> cells = cells_of(row, separator);
    // A separator within a cell that is not quoted has shifted the others.
    if (cells.size() > count && !cells[count].empty()) return {std::string(row), std::nullopt};
    cells.resize(count);
    return {cells[name], parse_label(cells[label])};
  }
};

std::optional<Columns> parse_header(std::string_view row) {
  const size_t gap = row.find_first_of("\t,;|");
  if (gap == std::string_view::npos) return std::nullopt;
  const std::vector<std::string> titles = cells_of(to_lower(row), row[gap]);
  const auto column = [&](std::initializer_list<std::string_view> by_preference) -> size_t {
    const auto* title = std::ranges::find_first_of(by_preference, titles);
    if (title == by_preference.end()) return titles.size();
    return std::ranges::find(titles, *title) - titles.begin();
  };
  const size_t name = column({"path", "filepath", "file_path", "image_path", "filename",
                              "file_name", "file", "image", "name"});
  const size_t label = column({"label", "labels", "class_id", "target", "class"});
  if (std::max(name, label) == titles.size()) return std::nullopt;
  return Columns{row[gap], titles.size(), name, label};
}

// The label is the last field, or else the first, so that names may hold spaces and commas.
Line parse_line(std::string_view text, const std::string& root) {
  const size_t gap = text.find_last_of(kSeparators);
  if (gap != std::string_view::npos) {
    if (const auto label = parse_label(unquoted(text.substr(gap + 1)))) {
      return {unquoted(trimmed(text.substr(0, gap))), label};
    }
  }
  const std::string_view first = text.substr(0, text.find_first_of(kSeparators));
  const auto label = parse_label(unquoted(first));
  if (label && first != text && !exists(path_in(root, unquoted(text)))) {
    return {unquoted(trimmed(text.substr(first.size()))), label};
  }
  return {unquoted(text), std::nullopt};
}

// The name of the file that the line names, if it names one. One with a typical name need not
// exist: that is for the iteration that reads it to report or skip.
std::optional<std::string> resolve(const Line& line, const std::string& root,
                                   const NameFilter& typical) {
  std::error_code ignored;
  std::string name = line.name;
  if (name.find('\\') != std::string::npos && !exists(path_in(root, name))) {
    std::ranges::replace(name, '\\', '/');
  }
  const bool plain = name.find_first_of(line.label ? "\t,;|" : kSeparators) == std::string::npos;
  if ((plain && typical.matches(name)) || fs::is_regular_file(path_in(root, name), ignored)) {
    return name;
  }
  return std::nullopt;
}

// Whether a line is about a file, rather than a title or a header: it has an extension somewhere,
// or is a path and a label.
bool mentions_a_file(std::string_view content, const Line& line) {
  const std::string text(content);
  return fnmatch("*[! ].[A-Za-z]*", text.c_str(), 0) == 0 ||
         (line.label && line.name.find('/') != std::string::npos &&
          line.name.find(' ') == std::string::npos);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(std::min<size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
  return line;
}

class ListParser {
 public:
  ListParser(const std::string& list, const std::string& root, const NameFilter& typical)
      : list_(list), root_(root), typical_(typical), listing_{.paths = {.root = root}} {}

  void parse(std::string_view row) {
    ++number_;
    content_ = trimmed(row);
    if (content_.find_first_not_of("\" \t,;|") == std::string_view::npos) return;
    // With only two columns, a name may hold the separator without being quoted.
    const Line line =
        columns_ && columns_->count > 2 ? columns_->parse(row) : parse_line(content_, root_);
    const std::optional<std::string> name = resolve(line, root_, typical_);
    if (content_.starts_with('#') && !(name && exists(path_in(root_, *name)))) return;
    if (name) return add(*name, line.label);
    if (first_number_ != 0 || mentions_a_file(content_, line) || ++headings_ > kMostHeadings) {
      refuse("expected a file's name and, if there are labels, a whole number; there is no file '",
             path_in(root_, line.name.substr(0, kLongestQuote)), "'");
    }
    if (!columns_) columns_ = parse_header(row);
  }

  Listing finish() {
    const Paths& paths = listing_.paths;
    if (paths.names.empty()) {
      fail(Status::kNotFound, "the file list '", list_, "' names no files under '", root_, "'");
    }
    for (int64_t i = 0; i < paths.size(); ++i) {
      if (exists(paths.as_given(i))) return std::move(listing_);
    }
    fail(Status::kNotFound, "none of the files in '", list_, "' exists; the first, on line ",
         first_number_, ", would be '", paths.as_given(0), "'");
  }

 private:
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... reason) const {
    fail(Status::kInvalidArgument, "line ", number_, " of '", list_, "' is '",
         content_.substr(0, kLongestQuote), "', ", reason...);
  }

  void add(const std::string& name, std::optional<int32_t> label) {
    if (columns_ && !label) refuse("expected a whole number in the column of the labels");
    if (first_number_ == 0) {
      first_number_ = number_;
      labelled_ = label.has_value();
    }
    if (label.has_value() != labelled_) {
      refuse(labelled_ ? "with no label, but line " : "with a label, but line ", first_number_,
             labelled_ ? " has one" : " has none");
    }
    listing_.add(name, label.value_or(listing_.paths.size()));
  }

  const std::string& list_;
  const std::string& root_;
  const NameFilter& typical_;
  Listing listing_;
  std::string_view content_;  // Of the current line,
  int64_t number_ = 0;        // which has this number.
  int64_t first_number_ = 0;  // Of the first line that names a file.
  int headings_ = 0;
  std::optional<Columns> columns_;
  bool labelled_ = false;
};

}  // namespace

Listing read_file_list(const std::string& list, const std::string& root,
                       const NameFilter& typical) {
  const std::string text = read_text(list);
  require(text.find('\0') == std::string::npos, "the file list '", list,
          "' is not UTF-8 text; save it as UTF-8");
  std::string_view rest = text;
  if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
  ListParser parser(list, root, typical);
  while (!rest.empty()) parser.parse(take_line(rest));
  return parser.finish();
}

}  // namespace feedline
