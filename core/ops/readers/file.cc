// readers.file.
#include "op/run_context.h"
#include "op/source.h"
#include "ops/readers/input_file.h"
#include "ops/readers/listing.h"

namespace feedline {
namespace {

Listing list_files(const Args& args) {
  const std::vector<std::string> media = {"*.jpg",  "*.jpeg", "*.jpe", "*.jfif", "*.png", "*.bmp",
                                          "*.tif",  "*.tiff", "*.gif", "*.webp", "*.pnm", "*.ppm",
                                          "*.pgm",  "*.pbm",  "*.wav", "*.flac", "*.ogg", "*.oga",
                                          "*.opus", "*.mp3",  "*.aif", "*.aiff", "*.aifc"};
  if (std::optional<Listing> named = list_named_files(args, {media})) return std::move(*named);
  const bool exact = args.flag("case_sensitive_filter");
  NameFilter files = {media, exact};
  NameFilter classes = {.case_sensitive = exact};
  if (args.has("file_filters")) files.patterns = args.strings("file_filters");
  if (args.has("dir_filters")) classes.patterns = args.strings("dir_filters");
  return list_classes(args.string("file_root"), files, classes);
}

class FileSource : public Source {
 public:
  explicit FileSource(const Args& args) : listing_(list_files(args)) {}

  int64_t size() const override { return listing_.paths.size(); }
  std::string name_of(int64_t index) const override { return listing_.paths.as_given(index); }
  std::span<const std::string> class_names() const override { return listing_.class_names; }

  uint64_t fingerprint() const override {
    Fingerprint hash;
    listing_.paths.add_to(hash);
    for (const int32_t label : listing_.labels) hash.add(label);
    return hash.value();
  }

  // Sizes first, so that each file is read straight into its place in the batch, which is in
  // pinned memory if a GPU operator takes it.
  void read(RunContext& context, std::span<const int64_t> indices) const override {
    const auto path = [&](int64_t i) { return listing_.paths.absolute(indices[i]); };
    std::vector<int64_t> sizes(indices.size());
    context.for_each_sample_in_parallel([&](int64_t i) { sizes[i] = file_size(path(i)); },
                                        [](int64_t) { return kSystemCallCost; });
    const Batch& data =
        context.add_output({DType::kUint8, 1}, [&](int64_t i) { return Shape{sizes[i]}; });
    const Batch& labels = context.add_output({DType::kInt32, 1}, [](int64_t) { return Shape{1}; });
    context.for_each_sample_in_parallel(
        [&](int64_t i) {
          const InputFile file(path(i));
          if (file.size() != sizes[i])
            fail(Status::kIo, "the file changed while it was being read");
          file.read(0, data.data(i), sizes[i]);
          *labels.data<int32_t>(i) = listing_.labels[indices[i]];
        },
        [&](int64_t i) { return kSystemCallCost + sizes[i]; });
  }

 private:
  Listing listing_;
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
