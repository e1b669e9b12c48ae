#include "ops/readers/manifest.h"

#include <array>

#include "base/error.h"
#include "base/urls.h"
#include "codec/json_fields.h"
#include "io/io_threads.h"
#include "io/tally.h"

namespace feedline {
namespace {

using Kind = JsonField::Kind;

constexpr double kMostSeconds = 1e9;
constexpr size_t kLongestLine = 16 << 20;
constexpr int kMostFilesTried = 100;

struct Line {
  std::string path;
  double offset = 0;
  double duration = 0;
  std::optional<std::string> text;
};

// Absent is 0. Some programs write numbers as text, and -1 for a duration that they do not know.
double seconds_in(const JsonField& field, const std::string& name) {
  if (field.is_absent()) return 0;
  std::optional<ExactNumber> number;
  if (field.kind == Kind::kText) number = find_number(field.text);
  if (field.kind == Kind::kNumbers && field.shape.rank() == 0) number = field.numbers[0];
  if (!number)
    fail(Status::kBadData, "'", name, "' is ", field.description(), ", expected seconds");
  if (name == "duration" && *number == -1) return 0;
  if (*number >= 0 && *number <= kMostSeconds) return static_cast<double>(*number);
  fail(Status::kBadData, "'", name, "' is ", *number, ", expected 0 to ", kMostSeconds, " seconds");
}

Line parse_line(std::string_view text, const std::array<std::string, 4>& names, bool uses_text) {
  if (text.size() > kLongestLine) fail(Status::kBadData, "it has over ", kLongestLine, " bytes");
  JsonFields found = find_json_fields(text, names);
  JsonField& path = found.fields[0];
  JsonField& words = found.fields[3];
  if (path.kind != Kind::kText) {
    const bool lists = path.kind == Kind::kMissing && !found.some_names.empty();
    fail(Status::kBadData, "'", names[0], "' is ", path.description(),
         lists ? cat(" (there are ", found.some_names, ")") : "", ", expected a path");
  }
  if (path.text.empty() || path.text.find('\0') != std::string::npos) {
    fail(Status::kBadData, "'", names[0], "' is empty or has a zero byte, expected a path");
  }
  Line line = {std::move(path.text), seconds_in(found.fields[1], names[1]),
               seconds_in(found.fields[2], names[2])};
  if (!uses_text || words.is_absent()) return line;
  if (words.kind != Kind::kText) {
    fail(Status::kBadData, "'", names[3], "' is ", words.description(), ", expected text");
  }
  line.text = std::move(words.text);
  return line;
}

// As in NeMo, paths count from the working folder if the files are there, which gives "", and else
// from the manifest's. The first that is found decides for all.
std::string find_root(const FileSystem& files, const Paths& manifests, int64_t manifest,
                      const Names& names) {
  const std::string path = path_in(manifests.root, manifests.names[manifest]);
  const auto holds = [&](const std::string& folder, std::string_view name) {
    return files.kind_of(path_in(manifests.working_directory, path_in(folder, name))) ==
           PathKind::kFile;
  };
  int tried = 0;
  for (int64_t i = 0; i < names.size() && tried < kMostFilesTried && !is_url(path); ++i) {
    if (names[i].empty() || names[i].starts_with('/') || is_url(names[i])) continue;
    if (holds("", names[i])) return "";
    if (holds(folder_of(path), names[i])) break;
    ++tried;
  }
  return folder_of(path);
}

std::string content_of(const FileSystem& files, const std::string& path) {
  const std::unique_ptr<File> file = files.load(path);
  std::string content(file->version().size, '\0');
  file->read(0, content.data(), std::ssize(content));
  return content;
}

class ManifestReader {
 public:
  ManifestReader(const FileSystem& files, const Paths& manifests, const ManifestOptions& options)
      : files_(files),
        manifests_(manifests),
        options_(options),
        fields_{"audio_filepath", "offset", "duration", options.text_field} {
    result_.paths.root = options.root;
  }

  void add(int32_t manifest) {
    result_.names.push_back(manifests_.as_given(manifest));
    const Names names = add_lines(content_of(files_, manifests_.absolute(manifest)), manifest);
    const std::string root =
        options_.root.empty() ? find_root(files_, manifests_, manifest, names) : "";
    for (int64_t i = 0; i < names.size(); ++i) {
      result_.paths.names.push_back(names[i].empty() ? result_.names.back()
                                                     : path_in(root, names[i]));
    }
  }

  Manifest finish() {
    const int64_t bad = std::ssize(result_.problems);
    if (std::ssize(result_.entries) == bad) {
      fail(Status::kNotFound, "there are no clips",
           filtered_ > 0 ? cat(": 'min_duration' and 'max_duration' leave out all ", filtered_)
                         : "");
    }
    if (bad > 0) {
      const auto& [index, problem] = *result_.problems.begin();
      result_.warnings.push_back(cat("did not understand ", counted(bad, "line"), ", such as ",
                                     result_.place_of(index), ": ", problem,
                                     "; each is a bad sample"));
    }
    if (without_text_.count > 0) {
      result_.warnings.push_back(cat("found no '", options_.text_field, "' in ",
                                     counted(without_text_.count, "line"), ", such as ",
                                     without_text_.first, ", so their text is empty; see ",
                                     "'text_field' and 'read_text'"));
    }
    return std::move(result_);
  }

 private:
  // Returns the paths of the entries that it adds, with "" for a line that is not understood.
  Names add_lines(std::string_view content, int32_t manifest) {
    Names names;
    bool understood_any = false;
    content = without_marks(content);
    for (int32_t number = 1; !content.empty(); ++number) {
      check_not_abandoned();
      if (number == INT32_MAX) fail(Status::kBadData, "it has too many lines");
      const std::string_view text = content.substr(0, content.find('\n'));
      content.remove_prefix(std::min(text.size() + 1, content.size()));
      if (text.find_first_not_of(" \t\r") == std::string_view::npos) continue;
      const int64_t index = std::ssize(result_.entries);
      Line line;
      try {
        line = parse_line(text, fields_, options_.uses_text);
        understood_any = true;
      } catch (const Error& error) {
        result_.problems.emplace(index, error.what());
      }
      if (is_filtered(line.duration)) {
        ++filtered_;
        continue;
      }
      result_.entries.push_back({line.offset, line.duration, manifest, number});
      result_.texts.push_back(line.text ? std::string_view(*line.text) : "");
      names.push_back(line.path);
      if (options_.uses_text && !line.text && !line.path.empty()) {
        without_text_.add(without_text_.count == 0 ? result_.place_of(index) : "");
      }
    }
    if (understood_any || names.empty()) return names;
    const int64_t first = std::ssize(result_.entries) - names.size();
    fail(Status::kBadData, "it is no manifest, which has a JSON object on each line: line ",
         result_.entries[first].line, ": ", result_.problems.at(first));
  }

  bool is_filtered(double duration) const {
    return duration > 0 && (duration < options_.min_duration ||
                            (options_.max_duration > 0 && duration > options_.max_duration));
  }

  const FileSystem& files_;
  const Paths& manifests_;
  const ManifestOptions& options_;
  std::array<std::string, 4> fields_;
  Manifest result_;
  int64_t filtered_ = 0;
  Tally without_text_;
};

}  // namespace

std::string Manifest::place_of(int64_t index) const {
  return cat("line ", entries[index].line, " of '", names[entries[index].manifest], "'");
}

Manifest read_manifests(const FileSystem& files, const Paths& manifests,
                        const ManifestOptions& options) {
  ManifestReader reader(files, manifests, options);
  for (int32_t i = 0; i < manifests.size(); ++i) {
    try {
      reader.add(i);
    } catch (const Error& error) {
      throw error.within(cat("'", manifests.as_given(i), "'"));
    }
  }
  return reader.finish();
}

}  // namespace feedline
