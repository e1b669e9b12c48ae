// File lists, read against the working folder, in which seeds.py has made the files they name.
#include "io/listing.h"
#include "target.h"

void feedline::check(std::string_view input) {
  const auto parse = [](std::string_view text) {
    return read_file_list(*local_file_system(), {as_file(text), "files", {{"*.jpg"}}});
  };
  Listing listing;
  const auto read = [&] { listing = parse(input); };
  if (!accepts({Status::kInvalidArgument, Status::kNotFound}, read)) return;
  expect(listing.paths.size() > 0 && listing.paths.size() == std::ssize(listing.labels),
         "there are files, each with a label");
  Fingerprint hash;
  listing.paths.add_to(hash);

  const std::string padded = "\xEF\xBB\xBF\r\n" + std::string(input) + "\r\n\n";
  if (input.starts_with("\xEF\xBB\xBF")) return;
  const Listing again = parse(padded);
  expect(again.labels == listing.labels, "a byte order mark and blank lines make no difference");
}
