// readers.file.
#include <atomic>
#include <utility>

#include "dataset/source.h"
#include "op/run_context.h"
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
  explicit FileSource(const Args& args)
      : listing_(list_files(args)), last_sizes_(listing_.paths.size()) {}

  int64_t size() const override { return listing_.paths.size(); }
  std::string name_of(int64_t index) const override { return listing_.paths.as_given(index); }
  std::span<const std::string> class_names() const override { return listing_.class_names; }

  uint64_t fingerprint() const override {
    Fingerprint hash;
    listing_.paths.add_to(hash);
    for (const int32_t label : listing_.labels) hash.add(label);
    return hash.value();
  }

  // Each file is read straight into its place in the batch, which is in pinned memory if a GPU
  // operator takes it. That needs the sizes first, and an earlier epoch's are nearly always right.
  void read(RunContext& context, std::span<const int64_t> indices) const override {
    std::vector<int64_t> sizes(indices.size());
    for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = last_sizes_[indices[i]];
    context.for_each_sample_in_parallel(
        [&](int64_t i) { sizes[i] = file_size(listing_.paths.absolute(indices[i])); },
        [&](int64_t i) { return sizes[i] == 0 ? kSystemCallCost : 0; });
    if (!read_as(sizes, context, indices, false)) {
      context.outputs().clear();
      read_as(sizes, context, indices, true);
    }
  }

 private:
  // False if some file has another size, which `sizes` then holds, unless this is the last try.
  bool read_as(std::vector<int64_t>& sizes, RunContext& context, std::span<const int64_t> indices,
               bool last_try) const {
    const Batch& data =
        context.add_output({DType::kUint8, 1}, [&](int64_t i) { return Shape{sizes[i]}; });
    const Batch& labels = context.add_output({DType::kInt32, 1}, [](int64_t) { return Shape{1}; });
    std::atomic<bool> complete = true;
    context.for_each_sample_in_parallel(
        [&](int64_t i) {
          const InputFile file(listing_.paths.absolute(indices[i]));
          last_sizes_[indices[i]] = file.size() <= UINT32_MAX ? file.size() : 0;
          if (std::exchange(sizes[i], file.size()) != file.size()) {
            if (last_try) fail_bad_file("the file changed while it was being read");
            complete = false;
            return;
          }
          file.read(0, data.data(i), sizes[i]);
          *labels.data<int32_t>(i) = listing_.labels[indices[i]];
        },
        [&](int64_t i) { return kSystemCallCost + sizes[i]; });
    return complete;
  }

  Listing listing_;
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
