// File lists, read against the working folder, in which seeds.py has made the files they name.
#include "ops/readers/listing.h"
#include "target.h"

void feedline::check(std::string_view input) {
  static const std::vector<std::string> kPatterns = {"*.jpg"};
  Listing listing;
  const auto read = [&] { listing = read_file_list(as_file(input), "files", {kPatterns}); };
  if (!accepts({Status::kInvalidArgument, Status::kNotFound}, read)) return;
  expect(listing.paths.size() > 0 && listing.paths.size() == std::ssize(listing.labels),
         "there are files, each with a label");
  Fingerprint hash;
  listing.paths.add_to(hash);

  const std::string padded = "\xEF\xBB\xBF\r\n" + std::string(input) + "\r\n\n";
  if (input.starts_with("\xEF\xBB\xBF")) return;
  const Listing again = read_file_list(as_file(padded), "files", {kPatterns});
  expect(again.labels == listing.labels, "a byte order mark and blank lines make no difference");
}
