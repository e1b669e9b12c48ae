#include "ops/readers/listing_args.h"

#include "base/error.h"
#include "base/urls.h"

namespace feedline {
namespace {

Listing list_given_files(const Args& args, const std::string& root) {
  Listing listing = {.paths = {.root = root}};
  const Value::Ints* labels = args.has("labels") ? &args.integers("labels") : nullptr;
  for (const std::string& name : args.strings("files")) {
    const int64_t i = listing.paths.size();
    listing.add(name, labels != nullptr ? (*labels)[i] : i);
  }
  return listing;
}

}  // namespace

void require_folder(const Store& store, const std::string& root) {
  // A web server has no folders, and a bucket may give its objects to those who may not list it.
  if (is_url(root)) return;
  const PathKind kind = store.call([root](const FileSystem& files) { return files.kind_of(root); });
  if (kind == PathKind::kFolder) return;
  fail(Status::kNotFound, "cannot open the folder '", root,
       "': ", std::generic_category().message(kind == PathKind::kMissing ? ENOENT : ENOTDIR));
}

std::vector<ArgSpec> listing_args() {
  return {{.name = "files",
           .type = ArgType::kString,
           .doc = "The files to read.",
           .max_count = kAnyCount,
           .is_path = true},
          {.name = "file_list",
           .type = ArgType::kString,
           .doc = "A text file with a name, and maybe a label, on each line. Without `file_root`, "
                  "names are relative to its folder.",
           .is_path = true}};
}

void check_listing_args(const GivenArgs& given) {
  require(given.has("file_root") || given.has("files") || given.has("file_list"),
          "one of the arguments 'file_root', 'files' and 'file_list' is required");
  given.at_most_one_of({"files", "file_list"});
}

std::optional<Listing> list_named_files(const Store& store, const Args& args,
                                        const NameFilter& typical, bool uses_labels) {
  const std::string root = args.has("file_root") ? args.string("file_root") : "";
  if (!root.empty()) require_folder(store, root);
  if (args.has("files")) return list_given_files(args, root);
  if (!args.has("file_list")) return std::nullopt;
  FileList list = {args.string("file_list"), root, typical, uses_labels};
  if (list.root.empty()) list.root = folder_of(list.path);
  return store.call([list](const FileSystem& files) { return read_file_list(files, list); });
}

}  // namespace feedline
