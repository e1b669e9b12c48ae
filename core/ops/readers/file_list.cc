// Reads a list of files as people and spreadsheets write one.
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/error.h"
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

// A whole number, which a spreadsheet may have written as "+3" or "3.0".
std::optional<int32_t> parse_label(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  int32_t label = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), label);
  const std::string_view rest(end, text.end());
  // Not "3.000", which is three thousand in some countries.
  const bool whole = rest.empty() || rest == ".0" || rest == ".00";
  return error == std::errc() && whole ? std::optional(label) : std::nullopt;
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
  return trimmed(line);
}

void require_some_file(const Paths& paths, const std::string& list, int64_t first_number) {
  if (paths.names.empty()) {
    fail(Status::kNotFound, "the file list '", list, "' names no files under '", paths.root, "'");
  }
  for (int64_t i = 0; i < paths.size(); ++i) {
    if (exists(paths.as_given(i))) return;
  }
  fail(Status::kNotFound, "none of the files in '", list, "' exists; the first, on line ",
       first_number, ", would be '", paths.as_given(0), "'");
}

}  // namespace

Listing read_file_list(const std::string& list, const std::string& root,
                       const NameFilter& typical) {
  const std::string text = read_text(list);
  require(text.find('\0') == std::string::npos, "the file list '", list,
          "' is not UTF-8 text; save it as UTF-8");
  std::string_view rest = text;
  if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
  Listing listing = {.paths = {.root = root}};
  int64_t number = 0;
  int headings = 0;
  int64_t first_number = 0;
  bool labelled = false;
  while (!rest.empty()) {
    const std::string_view content = take_line(rest);
    ++number;
    if (content.find_first_not_of("\" \t,;|") == std::string_view::npos) continue;
    const auto refuse = [&](const auto&... reason) {
      fail(Status::kInvalidArgument, "line ", number, " of '", list, "' is '",
           content.substr(0, kLongestQuote), "', ", reason...);
    };
    const Line line = parse_line(content, root);
    const std::optional<std::string> name = resolve(line, root, typical);
    if (content.starts_with('#') && !(name && exists(path_in(root, *name)))) continue;
    if (!name) {
      if (listing.labels.empty() && !mentions_a_file(content, line) && ++headings <= kMostHeadings)
        continue;
      refuse("expected a file's name and, if there are labels, a whole number; there is no file '",
             path_in(root, line.name.substr(0, kLongestQuote)), "'");
    }
    if (listing.labels.empty()) {
      first_number = number;
      labelled = line.label.has_value();
    }
    if (line.label.has_value() != labelled) {
      refuse(labelled ? "with no label, but line " : "with a label, but line ", first_number,
             labelled ? " has one" : " has none");
    }
    listing.add(*name, line.label.value_or(listing.paths.size()));
  }
  require_some_file(listing.paths, list, first_number);
  return listing;
}

}  // namespace feedline
