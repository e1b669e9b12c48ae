#include "ops/readers/file_kinds.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "base/text.h"

namespace feedline {
namespace {

// The extensions of one kind of file, with spaces between them.
struct Kind {
  std::string_view name;
  std::string_view by_default;
  std::string_view if_chosen;
};

// The list for a kind is part of a stored graph's meaning, so it must not change.
constexpr Kind kKinds[] = {
    {"images", "jpg jpeg jpe jfif png bmp tif tiff gif webp pnm ppm pgm pbm",
     "heic heif hif avif jp2 j2k j2c jpf jpx"},
    {"audio", "wav flac ogg oga opus mp3 aif aiff aifc",
     "sph au snd caf w64 rf64 mp2 aac m4a m4b wma amr awb ac3 mka weba webm"},
    {"video", "", "mp4 m4v mov mkv webm avi mpg mpeg ts mts m2ts wmv flv 3gp ogv"},
};

void add_patterns(std::string_view extensions, std::vector<std::string>& patterns) {
  for (const auto word : std::views::split(extensions, ' ')) {
    patterns.push_back(cat("*.", std::string_view(word.begin(), word.end())));
  }
}

// False for the notes, labels, archives and leftovers that lie among the samples of most data sets.
bool may_be_sample(const std::string& name) {
  constexpr auto kEndings =
      std::to_array<std::string_view>({".txt",  ".md",     ".rst",
                                       ".pdf",  ".html",   ".htm",
                                       ".json", ".jsonl",  ".xml",
                                       ".csv",  ".tsv",    ".yml",
                                       ".yaml", ".lab",    ".textgrid",
                                       ".phn",  ".wrd",    ".xmp",
                                       ".aae",  ".db",     ".ini",
                                       ".lnk",  ".url",    ".log",
                                       ".py",   ".sh",     ".ipynb",
                                       ".md5",  ".sha256", ".zip",
                                       ".tar",  ".gz",     ".tgz",
                                       ".bak",  ".tmp",    ".cache",
                                       "~",     "\r",      ":zone.identifier"});
  constexpr auto kNames =
      std::to_array<std::string_view>({"readme", "license", "licence", "copying", "_success"});
  const std::string lower = to_lower(name);
  return std::ranges::none_of(kEndings, [&](auto ending) { return lower.ends_with(ending); }) &&
         std::ranges::count(kNames, lower) == 0;
}

// With a kind chosen, the files of the others, such as an album's cover, are meant to be left out.
bool may_be_sample_of_no_kind(const std::string& name) {
  const size_t dot = name.rfind('.');
  const std::string extension = dot == std::string::npos ? "?" : to_lower(name.substr(dot + 1));
  const std::string word = cat(' ', extension, ' ');
  return may_be_sample(name) && std::ranges::none_of(kKinds, [&](const Kind& kind) {
           return cat(' ', kind.by_default, ' ', kind.if_chosen, ' ').find(word) !=
                  std::string::npos;
         });
}

}  // namespace

std::vector<std::string> patterns_of_kind(const Args& args) {
  std::vector<std::string> patterns;
  for (const Kind& kind : kKinds) {
    if (args.has("kind") && args.string("kind") != kind.name) continue;
    add_patterns(kind.by_default, patterns);
    if (args.has("kind")) add_patterns(kind.if_chosen, patterns);
  }
  return patterns;
}

FolderSearch search_for_samples(const Args& args) {
  const std::string& root = args.string("file_root");
  const bool exact = args.flag("case_sensitive_filter");
  if (args.has("file_filters")) return {root, {args.strings("file_filters"), exact}};
  return {root,
          {patterns_of_kind(args), exact},
          args.has("kind") ? may_be_sample_of_no_kind : may_be_sample,
          cat("to take them, give `file_filters` a pattern for each kind of file to read",
              args.has("kind") ? "" : ", or give `kind`")};
}

FolderSearch search_for_images(const std::string& root) {
  Args images;
  images.set("kind", "images");
  return {root, {patterns_of_kind(images)}, may_be_sample_of_no_kind, "only images are read"};
}

}  // namespace feedline
