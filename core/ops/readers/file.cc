// readers.file.
#include <utility>

#include "dataset/source.h"
#include "ops/readers/file_kinds.h"
#include "ops/readers/listing_args.h"
#include "ops/readers/storage.h"
#include "ops/readers/whole_files.h"

namespace feedline {
namespace {

Listing list_files(const Store& store, const Args& args) {
  const NameFilter typical = {patterns_of_kind(args)};
  if (auto named = list_named_files(store, args, typical, true)) return std::move(*named);
  const FolderSearch search = search_for_samples(args);
  if (args.flag("recursive")) {
    return store.call([search](const FileSystem& files) { return list_tree(files, search); });
  }
  NameFilter classes = {.case_sensitive = args.flag("case_sensitive_filter")};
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

  int64_t samples_ahead() const override { return files_.samples_ahead(store_); }
  void expect(std::span<const int64_t> indices, bool starts_over) const override {
    files_.expect(store_, indices, starts_over);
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
  given.at_most_one_of({"kind", "file_filters"});
  require(!given.values.flag("recursive") || !given.has("dir_filters"),
          "argument 'dir_filters' chooses class folders, but with 'recursive' there are none");
  if (given.has("files") || given.has("file_list")) {
    for (const char* name : {"kind", "recursive"}) given.warn_if_given(name, "on named files");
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
        .arg({.name = "recursive",
              .type = ArgType::kBool,
              .doc = "Whether to take the files wherever they lie under `file_root`, its own "
                     "first. There are no classes then, and all labels are 0.",
              .default_value = false})
        .arg({.name = "kind",
              .type = ArgType::kString,
              .doc = "Takes only this kind of file from `file_root`, by extension, with the "
                     "formats that need the media module.",
              .choices = {"images", "audio", "video"}})
        .check(check_arguments)
        .reader([](const Args& args) -> std::unique_ptr<Source> {
          return std::make_unique<FileSource>(args);
        })
        .args(storage_args()));

}  // namespace
}  // namespace feedline
