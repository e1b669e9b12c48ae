#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/fingerprint.h"
#include "op/run_context.h"
#include "op/source.h"
#include "ops/readers/listing.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

// What a system call on a path costs, in the pool's unit of bytes touched.
constexpr int64_t kSystemCallCost = 8 << 10;

[[noreturn]] void cannot_read(int cause) {
  fail_io({cause, std::generic_category()}, "cannot read the file");
}

int64_t file_size(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) cannot_read(errno);
  if (!S_ISREG(status.st_mode)) fail(Status::kIo, "it is not a regular file");
  return status.st_size;
}

void read_file(const std::string& path, std::byte* to, int64_t size) {
  struct File {
    int descriptor;
    ~File() {
      if (descriptor >= 0) close(descriptor);
    }
  };
  const File file = {open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (file.descriptor < 0) cannot_read(errno);
  for (int64_t done = 0; done < size;) {
    const ssize_t count = read(file.descriptor, to + done, size - done);
    if (count < 0 && errno != EINTR) cannot_read(errno);
    if (count == 0) fail(Status::kIo, "the file shrank while it was being read");
    if (count > 0) done += count;
  }
}

Listing list_given_files(const Args& args, const fs::path& root) {
  Listing listing;
  for (const std::string& name : args.strings("files")) {
    const size_t i = listing.paths.size();
    listing.labels.push_back(
        static_cast<int32_t>(args.has("labels") ? args.integers("labels")[i] : i));
    listing.paths.push_back(root / name);
  }
  return listing;
}

Listing list_files(const Args& args) {
  const fs::path root = args.has("file_root") ? args.string("file_root") : "";
  if (!root.empty() && !fs::is_directory(root)) {
    fail(Status::kNotFound, "cannot open the folder '", root.string(),
         "': ", std::generic_category().message(fs::exists(root) ? ENOTDIR : ENOENT));
  }
  if (args.has("files")) return list_given_files(args, root);
  if (args.has("file_list")) {
    const fs::path list = args.string("file_list");
    return read_file_list(list, root.empty() ? list.parent_path() : root);
  }
  const bool exact = args.flag("case_sensitive_filter");
  NameFilter classes = {.case_sensitive = exact};
  if (args.has("dir_filters")) classes.patterns = args.strings("dir_filters");
  return list_folder(
      root, {args.has("file_filters") ? args.strings("file_filters") : media_patterns(), exact},
      classes);
}

class FileSource : public Source {
 public:
  explicit FileSource(const Args& args) : listing_(list_files(args)) {}

  int64_t size() const override { return std::ssize(listing_.paths); }
  std::string name_of(int64_t index) const override { return listing_.paths[index]; }
  std::span<const std::string> class_names() const override { return listing_.class_names; }

  uint64_t fingerprint() const override {
    Fingerprint hash;
    for (int64_t i = 0; i < size(); ++i) {
      hash.add(fs::path(listing_.paths[i]).filename().native());
      hash.add(listing_.labels[i]);
    }
    return hash.value();
  }

  // Sizes first, so that each file is read straight into its place in the batch, which is in
  // pinned memory if a GPU operator takes it.
  void read(RunContext& context, std::span<const int64_t> indices) const override {
    const auto path = [&](int64_t i) { return (directory_ / listing_.paths[indices[i]]).string(); };
    std::vector<int64_t> sizes(indices.size());
    context.for_each_sample_in_parallel([&](int64_t i) { sizes[i] = file_size(path(i)); },
                                        [](int64_t) { return kSystemCallCost; });
    const Batch& data =
        context.add_output({DType::kUint8, 1}, [&](int64_t i) { return Shape{sizes[i]}; });
    const Batch& labels = context.add_output({DType::kInt32, 1}, [](int64_t) { return Shape{1}; });
    context.for_each_sample_in_parallel(
        [&](int64_t i) {
          read_file(path(i), data.data(i), sizes[i]);
          *labels.data<int32_t>(i) = listing_.labels[indices[i]];
        },
        [&](int64_t i) { return kSystemCallCost + sizes[i]; });
  }

 private:
  Listing listing_;
  fs::path directory_ = fs::current_path();  // Relative paths stay put if the program moves.
};

void check_arguments(const GivenArgs& given) {
  require(given.has("file_root") || given.has("files") || given.has("file_list"),
          "one of the arguments 'file_root', 'files' and 'file_list' is required");
  require(!given.has("files") || !given.has("file_list"),
          "the arguments 'files' and 'file_list' exclude each other");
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
        .arg({.name = "files",
              .type = ArgType::kString,
              .doc = "The files to read.",
              .max_count = kAnyCount,
              .is_path = true})
        .arg({.name = "labels",
              .type = ArgType::kInt,
              .doc = "One for each of `files`. By default their indices.",
              .max_count = kAnyCount,
              .min = INT32_MIN,
              .max = INT32_MAX})
        .arg({.name = "file_list",
              .type = ArgType::kString,
              .doc = "A text file with a name and a label on each line. Without `file_root`, "
                     "names are relative to its folder.",
              .is_path = true})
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
