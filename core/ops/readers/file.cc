// readers.file.
#include <algorithm>
#include <atomic>
#include <utility>

#include "base/text.h"
#include "dataset/source.h"
#include "ops/readers/listing_args.h"
#include "ops/readers/read_samples.h"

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

// The files of one batch. The store's tasks have a share in it.
struct BatchFiles {
  std::shared_ptr<const Listing> listing;
  std::vector<int64_t> indices;
  std::vector<int64_t> sizes;  // 0 if not known.
  std::atomic<bool> some_size_was_wrong = false;

  std::string path(int64_t sample) const { return listing->paths.absolute(indices[sample]); }
};

class FileSource : public Source {
 public:
  explicit FileSource(const Args& args)
      : store_(local_file_system()),
        listing_(std::make_shared<Listing>(list_files(store_, args))),
        last_sizes_(listing_->paths.size()) {}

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

  // Each file is read straight into its place in the batch, which is in pinned memory if a GPU
  // operator takes it. That needs the sizes first, and an earlier epoch's are nearly always right.
  void read(RunContext& context, std::span<const int64_t> indices) const override {
    const auto batch = std::make_shared<BatchFiles>(listing_);
    batch->indices.assign(indices.begin(), indices.end());
    batch->sizes.resize(indices.size());
    for (size_t i = 0; i < indices.size(); ++i) batch->sizes[i] = last_sizes_[indices[i]];
    read_samples(
        store_, context,
        [batch](const FileSystem& files, int64_t i) {
          batch->sizes[i] = files.size_of(batch->path(i));
        },
        [&](int64_t i) { return batch->sizes[i] == 0 ? kSystemCallCost : 0; });
    read_contents(context, batch, false);
    if (batch->some_size_was_wrong) {
      context.outputs().clear();
      read_contents(context, batch, true);
    }

    const Batch& labels = context.add_output({DType::kInt32, 1}, [](int64_t) { return Shape{1}; });
    for (int64_t i = 0; i < context.size(); ++i) {
      if (context.failed(i)) continue;
      *labels.data<int32_t>(i) = listing_->labels[indices[i]];
      const int64_t bytes = batch->sizes[i];
      last_sizes_[indices[i]].store(bytes <= UINT32_MAX ? bytes : 0, std::memory_order_relaxed);
    }
  }

 private:
  // A file of another size than expected is not read. Its size is noted for the next try.
  void read_contents(RunContext& context, const std::shared_ptr<BatchFiles>& batch,
                     bool is_last_try) const {
    const Batch& data =
        context.add_output({DType::kUint8, 1}, [&](int64_t i) { return Shape{batch->sizes[i]}; });
    read_samples(
        store_, context,
        [batch, data, is_last_try](const FileSystem& files, int64_t i) {
          const std::unique_ptr<File> file = files.open(batch->path(i));
          const int64_t size = file->version().size;
          if (size == batch->sizes[i]) return file->read(0, data.data(i), size);
          if (is_last_try) fail_bad_file("the file changed while it was being read");
          batch->sizes[i] = size;
          batch->some_size_was_wrong = true;
        },
        [&](int64_t i) { return kSystemCallCost + batch->sizes[i]; });
  }

  Store store_;
  std::shared_ptr<const Listing> listing_;
  mutable std::vector<std::atomic<uint32_t>> last_sizes_;  // 0 if not known.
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
        }));

}  // namespace
}  // namespace feedline
