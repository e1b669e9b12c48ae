// readers.file.
#include <algorithm>
#include <utility>

#include "base/text.h"
#include "dataset/source.h"
#include "ops/readers/listing_args.h"
#include "ops/readers/storage.h"
#include "ops/readers/whole_files.h"

namespace feedline {
namespace {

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

Listing list_files(const Store& store, const Args& args) {
  const std::vector<std::string> media = {"*.jpg",  "*.jpeg", "*.jpe", "*.jfif", "*.png", "*.bmp",
                                          "*.tif",  "*.tiff", "*.gif", "*.webp", "*.pnm", "*.ppm",
                                          "*.pgm",  "*.pbm",  "*.wav", "*.flac", "*.ogg", "*.oga",
                                          "*.opus", "*.mp3",  "*.aif", "*.aiff", "*.aifc"};
  if (auto named = list_named_files(store, args, {media}, true)) return std::move(*named);
  const bool exact = args.flag("case_sensitive_filter");
  FolderSearch search = {
      args.string("file_root"),
      {media, exact},
      may_be_sample,
      "to take them, give `file_filters` a pattern for each kind of file to read"};
  NameFilter classes = {.case_sensitive = exact};
  if (args.has("file_filters")) search = {search.root, {args.strings("file_filters"), exact}};
  if (args.has("dir_filters")) classes.patterns = args.strings("dir_filters");
  return store.call(
      [search, classes](const FileSystem& files) { return list_classes(files, search, classes); });
}

class FileSource : public Source {
 public:
  explicit FileSource(const Args& args)
      : store_(open_store(args)),
        listing_(std::make_shared<Listing>(list_files(store_, args))),
        files_({listing_, &listing_->paths}) {}

  int64_t size() const override { return listing_->paths.size(); }
  std::string name_of(int64_t index) const override { return listing_->paths.as_given(index); }
  std::span<const std::string> class_names() const override { return listing_->class_names; }
  std::span<const std::string> warnings() const override { return listing_->warnings; }

  uint64_t fingerprint() const override {
    Fingerprint hash;
    listing_->paths.add_to(hash);
    for (const int32_t label : listing_->labels) hash.add(label);
    return hash.value();
  }

  void read(RunContext& context, std::span<const int64_t> indices) const override {
    files_.add_output(store_, context, indices);
    const Batch& labels = context.add_output({DType::kInt32, 1}, [](int64_t) { return Shape{1}; });
    for (int64_t i = 0; i < context.size(); ++i) {
      if (!context.failed(i)) *labels.data<int32_t>(i) = listing_->labels[indices[i]];
    }
  }

 private:
  Store store_;
  std::shared_ptr<const Listing> listing_;
  WholeFiles files_;
};

void check_arguments(const GivenArgs& given) {
  check_listing_args(given);
  for (const char* filter : {"file_filters", "dir_filters"}) {
    require(!given.has(filter) || !(given.has("files") || given.has("file_list")), "argument '",
            filter, "' applies to a folder, not to 'files' or 'file_list'");
  }
  if (!given.has("labels")) return;
  require(given.has("files"), "argument 'labels' needs 'files'");
  const size_t labels = given.values.integers("labels").size();
  const size_t files = given.values.strings("files").size();
  require(labels == files, "argument 'labels' has ", labels,
          " values, expected one for each of the ", files, " files");
}

const Registration kFileReader(
    Schema("readers.file", "Reads whole files, with a label for each.")
        .output({.name = "data", .doc = "The file's bytes: uint8 of rank 1."})
        .output({.name = "labels", .doc = "int32 of shape [1]."})
        .arg({.name = "file_root",
              .type = ArgType::kString,
              .doc = "A folder with a folder for each class, labelled and ordered as by "
                     "torchvision's ImageFolder, or a flat folder, whose labels are 0. With "
                     "`files` or `file_list`, what their names are relative to.",
              .is_path = true})
        .args(listing_args())
        .arg({.name = "labels",
              .type = ArgType::kInt,
              .doc = "One for each of `files`. By default their indices.",
              .max_count = kAnyCount,
              .min = INT32_MIN,
              .max = INT32_MAX})
        .arg({.name = "file_filters",
              .type = ArgType::kString,
              .doc = "Shell patterns for the files of `file_root`. By default the extensions of "
                     "the image and audio formats.",
              .max_count = kAnyCount})
        .arg({.name = "dir_filters",
              .type = ArgType::kString,
              .doc = "Shell patterns for the class folders of `file_root`.",
              .max_count = kAnyCount})
        .arg({.name = "case_sensitive_filter",
              .type = ArgType::kBool,
              .doc = "Whether letter case matters to the filters.",
              .default_value = false})
        .check(check_arguments)
        .reader([](const Args& args) -> std::unique_ptr<Source> {
          return std::make_unique<FileSource>(args);
        })
        .args(storage_args()));

}  // namespace
}  // namespace feedline
