// Reads a list of files as people and spreadsheets write one.
#include <fnmatch.h>

#include <algorithm>
#include <optional>

#include "base/byte_order_mark.h"
#include "base/error.h"
#include "base/text.h"
#include "base/urls.h"
#include "io/io_threads.h"
#include "io/list_syntax.h"
#include "io/listing.h"

namespace feedline {
namespace {

using namespace list_syntax;

constexpr size_t npos = std::string_view::npos;
constexpr size_t kMostHeadings = 10;
constexpr size_t kLongestQuote = 200;
constexpr int64_t kMostRemoteLookups = 20;

// A row, read as being about a file.
struct Entry {
  std::string name;
  std::optional<int32_t> label;
  bool label_is_first = false;
};

// A row above the first file.
struct Heading {
  int64_t line;
  std::string text;
  Entry as_entry;
  Header as_header;
};

std::string shortened(std::string_view text) {
  return without_secrets(text).substr(0, kLongestQuote);
}

std::string read_text(const FileSystem& files, const std::string& path) {
  try {
    const std::unique_ptr<File> file = files.load(path);
    std::string text(file->version().size, '\0');
    file->read(0, text.data(), std::ssize(text));
    return text;
  } catch (const Error& error) {
    throw error.within(cat("the file list '", path, "'"));
  }
}

Entry entry_in_table(std::string_view row, const Header& header) {
  std::vector<std::string> cells = cells_of(row, header.separator);
  const size_t count = header.titles.size();
  // A separator within a cell that is not quoted has shifted the others.
  if (cells.size() > count && !cells[count].empty()) return {std::string(row)};
  cells.resize(count);
  return {cells[header.name_column.value_or(0)],
          parse_label(cells[header.label_column.value_or(0)])};
}

// The first or the last field of a row, and the rest of it, which may hold separators.
struct Split {
  std::string field;
  std::string rest;
};

std::optional<Split> split_off(std::string_view text, bool first,
                               std::string_view separators = kSeparators) {
  const size_t gap = first ? text.find_first_of(separators) : text.find_last_of(separators);
  if (gap == npos) return std::nullopt;
  const std::string_view before = text.substr(0, gap);
  const std::string_view after = text.substr(gap + 1);
  return Split{unquoted(trimmed(first ? before : after)),
               unquoted(trimmed(first ? after : before))};
}

std::optional<Entry> labelled_entry(std::string_view text, bool label_is_first) {
  std::optional<Split> split = split_off(text, label_is_first);
  const std::optional<int32_t> label = split ? parse_label(split->field) : std::nullopt;
  if (!split || !label) return std::nullopt;
  return Entry{std::move(split->rest), label, label_is_first};
}

// Whether a row is about a file, rather than a title: it has an extension somewhere, or is a path
// and a label.
bool mentions_a_file(std::string_view content, const Entry& entry) {
  const std::string text(content);
  return fnmatch("*[! ].[A-Za-z]*", text.c_str(), 0) == 0 ||
         (entry.label && entry.name.find('/') != npos && entry.name.find(' ') == npos);
}

// Whether a row has several cells, and is not merely a title with a separator after it.
bool is_header(const Header& header) {
  if (header.name_column) return true;
  return header.separator != ' ' &&
         std::ssize(header.titles) - std::ranges::count(header.titles, "") > 1;
}

class ListParser {
 public:
  ListParser(const FileSystem& files, const FileList& list)
      : files_(files), list_(list), listing_{.paths = {.root = list.root}} {}

  Listing parse(std::string_view text) {
    while (!text.empty()) {
      check_not_abandoned();
      const std::string_view row = next_row(text);
      parse_row(row);
      text.remove_prefix(row.size());
      text.remove_prefix(std::min<size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
      line_ += 1 + std::ranges::count(row, row.find('\n') != npos ? '\n' : '\r');
    }
    require_some_file();
    warn_of_headings();
    return std::move(listing_);
  }

 private:
  // With only two columns, a name may hold the separator without being quoted.
  bool is_table() const { return header_ && header_->titles.size() > 2; }

  PathKind kind_of(const std::string& name) const {
    return files_.kind_of(path_in(list_.root, name));
  }
  bool exists(const std::string& name) const { return kind_of(name) != PathKind::kMissing; }

  // Looking a remote name up costs a request. So once one row has shown how the list is written,
  // the rows that are written alike are believed.
  bool is_believed(const std::string& name, const Entry& entry) const {
    return first_line_ != 0 && (is_url(name) || is_url(list_.root)) &&
           entry.label.has_value() == first_entry_.label.has_value() &&
           entry.label_is_first == first_entry_.label_is_first;
  }

  std::string_view next_row(std::string_view text) const {
    if (header_ && is_table()) return first_row(text, header_->separator);
    const std::string_view line = first_line(text);
    if (first_line_ != 0 || header_) return line;
    for (const char separator : kTableSeparators) {  // A header's titles may hold line breaks too.
      const std::string_view row = first_row(text, separator);
      if (row.size() > line.size() && parse_header(row).is_complete()) return row;
    }
    return line;
  }

  void parse_row(std::string_view row) {
    row_ = row;
    const std::string_view content = trimmed(row);
    if (content.find_first_not_of("\" \t,;|") == npos) return;
    const Entry entry = header_ && is_table() ? entry_in_table(row, *header_) : entry_in(content);
    const std::optional<std::string> name = resolve(entry);
    if (content.starts_with('#') && !(name && exists(*name))) return;
    if (name) return add(*name, entry);
    if (first_line_ != 0 || headings_.size() == kMostHeadings) refuse_row(entry);

    Header as_header = parse_header(row);
    const bool has_known_titles = as_header.name_column && as_header.label_column;
    const bool is_about_a_file =
        !has_known_titles &&
        (beside_a_file(true).has_value() ||
         (mentions_a_file(content, entry) && (entry.label || !as_header.name_column)));
    if (is_about_a_file) refuse_row(entry);
    if (!header_ && as_header.is_complete()) header_ = as_header;
    headings_.push_back({line_, shortened(content), entry, std::move(as_header)});
  }

  // The label is the last field, or else the first, so that names may hold spaces and commas.
  Entry entry_in(std::string_view text) const {
    if (header_ && header_->label_column == 0) {
      if (std::optional<Entry> entry = labelled_entry(text, true)) return std::move(*entry);
    }
    if (std::optional<Entry> entry = labelled_entry(text, false)) return std::move(*entry);
    std::optional<Entry> entry = labelled_entry(text, true);
    if (entry && is_believed(entry->name, *entry)) return std::move(*entry);
    if (is_believed(std::string(text), {})) return {unquoted(text)};
    return entry && !exists(unquoted(text)) ? std::move(*entry) : Entry{unquoted(text)};
  }

  // The name of the file that the entry names, if it names one. One with a typical name need not
  // exist: that is for the step that reads it to report or skip.
  std::optional<std::string> resolve(const Entry& entry) const {
    std::string name = entry.name;
    const bool believed = is_believed(name, entry);
    if (name.find('\\') != npos && (believed || !exists(name))) {
      std::ranges::replace(name, '\\', '/');
    }
    if (believed) return name;
    const bool plain = name.find_first_of(entry.label ? kTableSeparators : kSeparators) == npos;
    if ((plain && (list_.typical.matches(name) || is_url(name))) ||
        kind_of(name) == PathKind::kFile)
      return name;
    return std::nullopt;
  }

  void add(const std::string& name, const Entry& entry) {
    if (header_ && !entry.label) refuse_label();
    if (first_line_ == 0) {
      first_line_ = line_;
      first_entry_ = entry;
    }
    const bool labelled = first_entry_.label.has_value();
    if (entry.label.has_value() != labelled) {
      refuse(labelled ? "with no label, but line " : "with a label, but line ", first_line_,
             labelled ? " has one" : " has none");
    }
    listing_.add(name, entry.label.value_or(listing_.paths.size()));
  }

  // ---- Saying what is wrong ----

  // The nearest header above the first file, complete or not.
  const Heading* nearest_header() const {
    for (auto heading = headings_.rbegin(); heading != headings_.rend(); ++heading) {
      if (is_header(heading->as_header)) return &*heading;
    }
    return nullptr;
  }

  // The field of the current row that stands where a label would, if the rest names a file.
  struct Field {
    std::string text;
    bool is_first;
  };
  std::optional<Field> beside_a_file(bool must_exist) const {
    for (const std::string_view separators : {kTableSeparators, kSeparators}) {
      for (const bool first : {false, true}) {
        const std::optional<Split> split = split_off(trimmed(row_), first, separators);
        if (!split) continue;
        const std::optional<std::string> name = resolve({split->rest});
        if (name && (!must_exist || exists(*name))) return Field{split->field, first};
      }
    }
    return std::nullopt;
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... reason) const {
    fail(Status::kInvalidArgument, "line ", line_, " of '", list_.path, "' is '",
         shortened(trimmed(row_)), "', ", reason...);
  }

  [[noreturn]] void refuse_label() const {
    std::string column = "the last";
    std::string found;
    const Heading* heading = nearest_header();
    const Header* header = header_ ? &*header_ : heading ? &heading->as_header : nullptr;
    if (header_ && is_table()) {
      const size_t place = header_->label_column.value_or(0);
      const std::vector<std::string> cells = cells_of(row_, header_->separator);
      if (place < cells.size()) found = cells[place];
    } else if (const std::optional<Field> field = beside_a_file(false)) {
      found = field->text;
      if (field->is_first) column = "the first";
      if (header != nullptr && header->titles.size() == 2) {
        column = cat("'", shortened(header->titles[field->is_first ? 0 : 1]), "'");
      }
    }
    if (header_) column = cat("'", header_->titles[header_->label_column.value_or(0)], "'");
    refuse("expected a whole number in the column of the labels (", column, "), but it ",
           found.empty() ? "is empty" : cat("holds '", shortened(found), "'"),
           "; readers.table reads labels of other kinds");
  }

  // The current row names no file. This finds the likeliest cause.
  [[noreturn]] void refuse_row(const Entry& entry) const {
    if (header_ && is_table()) {
      const size_t cells = cells_of(row_, header_->separator).size();
      if (entry.name == row_ && cells > header_->titles.size()) {
        refuse("with ", cells, " cells under ", header_->titles.size(),
               " titles; quote the cells that hold the separator");
      }
      if (!entry.label && list_.typical.matches(entry.name)) refuse_label();
    } else {
      const Heading* heading = nearest_header();
      if (heading != nullptr && !header_) refuse_if_table(*heading);
      const std::optional<Field> field = beside_a_file(false);
      if (field && !entry.label && !parse_label(field->text)) refuse_label();
    }
    const bool may_be_table = !header_ && entry.name.find_first_of(kTableSeparators) != npos;
    refuse("expected a file's name and, if there are labels, a whole number; there is no file '",
           path_in(list_.root, shortened(entry.name)), "'",
           may_be_table ? "; more than two columns need a header with titles such as 'path' and "
                          "'label'"
                        : "");
  }

  void refuse_if_table(const Heading& heading) const {
    const Header& header = heading.as_header;
    if (header.titles.size() <= 2 || cells_of(row_, header.separator).size() <= 2) return;
    if (header.name_column && header.label_column) {
      refuse("but more than two columns need a tab, a comma, a semicolon or '|' between them");
    }
    refuse("but none of the columns [", shortened(join(header.titles)), "] on line ", heading.line,
           " is known to hold the ", header.name_column ? "labels" : "files' names",
           "; give that column one of the titles [",
           header.name_column ? join(kLabelTitles) : join(kNameTitles),
           "], or name the columns to readers.table");
  }

  void require_some_file() const {
    const Paths& paths = listing_.paths;
    if (paths.names.empty()) {
      fail(Status::kNotFound, "the file list '", list_.path, "' names no files under '", list_.root,
           "'. If its names lack their extension, or its labels are text, use readers.table");
    }
    for (int64_t i = 0, requests = 0; i < paths.size(); ++i) {
      if (files_.kind_of(paths.absolute(i)) != PathKind::kMissing) return;
      if (paths.is_remote(i) && ++requests == kMostRemoteLookups && i + 1 < paths.size()) return;
    }
    fail(Status::kNotFound, "none of the files in '", list_.path, "' exists; the first, on line ",
         first_line_, ", would be '", paths.as_given(0), "'");
  }

  // ---- Saying what was assumed ----

  void warn_of_headings() {
    // What stands above a header is a title. What stands below, and looks like the rows that
    // follow, may be a file that is missing.
    std::vector<const Heading*> doubtful;
    const Heading* header = nullptr;
    for (const Heading& heading : headings_) {
      const bool is_like_a_file =
          heading.as_entry.label.has_value() == first_entry_.label.has_value() &&
          (heading.as_entry.label || !heading.as_header.name_column);
      if (is_like_a_file) {
        doubtful.push_back(&heading);
      } else if (is_header(heading.as_header)) {
        header = &heading;
        doubtful.clear();
      }
    }
    for (const Heading* heading : doubtful) {
      listing_.warnings.push_back(cat("line ", heading->line, " of '", list_.path, "', '",
                                      heading->text,
                                      "', is taken for a title, as there is no file '",
                                      path_in(list_.root, shortened(heading->as_entry.name)),
                                      "'; if it is a title, begin it with '#'"));
    }
    if (header != nullptr && !header_ && first_entry_.label && list_.uses_labels) {
      warn_of_label_column(*header);
    }
  }

  void warn_of_label_column(const Heading& heading) {
    std::vector<std::string> titles = heading.as_header.titles;
    while (titles.size() > 2 && titles.back().empty()) titles.pop_back();
    if (titles.size() != 2) return;
    const std::string& title = titles[first_entry_.label_is_first ? 0 : 1];
    if (std::ranges::count(kLabelTitles, to_lower(title)) != 0) return;
    listing_.warnings.push_back(
        cat("the column '", shortened(title), "' of '", list_.path,
            "' is taken for the labels, though its title on line ", heading.line,
            " does not say so; title it 'label' if that is right, or else remove it"));
  }

  const FileSystem& files_;
  const FileList& list_;
  Listing listing_;
  std::string_view row_;    // The current row.
  int64_t line_ = 1;        // The line on which the current row begins.
  int64_t first_line_ = 0;  // The line of the first row that names a file, or 0.
  Entry first_entry_;
  std::vector<Heading> headings_;
  std::optional<Header> header_;  // The first complete one.
};

}  // namespace

Listing read_file_list(const FileSystem& files, const FileList& list) {
  const std::string text = read_text(files, list.path);
  require(text.find('\0') == npos, "the file list '", list.path,
          "' is not UTF-8 text; save it as UTF-8");
  return ListParser(files, list).parse(without_byte_order_mark(text));
}

}  // namespace feedline
