// NeMo's manifests: each entry has a path, a text, and seconds that a decoder can take.
#include "ops/readers/manifest.h"

#include "target.h"

void feedline::check(std::string_view input) {
  Paths paths;
  paths.names.push_back(as_file(input));
  Manifest manifest;
  const ManifestOptions options = {.min_duration = 1, .root = "root"};
  if (!accepts({Status::kBadData, Status::kNotFound},
               [&] { manifest = read_manifests(*local_file_system(), paths, options); })) {
    return;
  }
  const int64_t size = std::ssize(manifest.entries);
  expect(manifest.paths.size() == size && manifest.texts.size() == size, "entries are whole");
  expect(std::ssize(manifest.problems) < size, "some line is understood");
  for (const Manifest::Entry& entry : manifest.entries) {
    expect(entry.offset >= 0 && (entry.duration == 0 || entry.duration >= 1), "seconds are sound");
  }
}
