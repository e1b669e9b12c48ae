#include "ops/readers/listing.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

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

bool NameFilter::matches(const std::string& name) const {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return fnmatch(pattern.c_str(), name.c_str(), case_sensitive ? 0 : FNM_CASEFOLD) == 0;
         });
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

std::optional<Listing> list_named_files(const Args& args, const NameFilter& typical) {
  const std::string root = args.has("file_root") ? args.string("file_root") : "";
  if (!root.empty() && !fs::is_directory(root)) {
    fail(Status::kNotFound, "cannot open the folder '", root,
         "': ", std::generic_category().message(fs::exists(root) ? ENOTDIR : ENOENT));
  }
  if (args.has("files")) return list_given_files(args, root);
  if (!args.has("file_list")) return std::nullopt;
  const std::string& list = args.string("file_list");
  const std::string folder = root.empty() ? fs::path(list).parent_path().string() : root;
  return read_file_list(list, folder.empty() ? "." : folder, typical);
}

}  // namespace feedline
