// NeMo's manifests: a JSON object on each line, which names an audio file and says what is said.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/file_system.h"
#include "io/paths.h"

namespace feedline {

struct ManifestOptions {
  std::string text_field = "text";
  double min_duration = 0;
  double max_duration = 0;  // 0 is no limit.
  std::string root;         // If it is empty, each manifest's files are looked for.
  bool uses_text = true;
};

// The lines of one or more manifests.
struct Manifest {
  struct Entry {
    double offset = 0;
    double duration = 0;  // 0 if the line does not say.
    int32_t manifest = 0;
    int32_t line = 0;
  };

  std::vector<std::string> names;  // Of the manifests, for messages.
  Paths paths;                     // A line that is not understood has its manifest's path.
  Names texts;
  std::vector<Entry> entries;
  std::map<int64_t, std::string> problems;  // With the entries whose lines are not understood.
  std::vector<std::string> warnings;

  // Such as "line 7 of 'train.json'".
  std::string place_of(int64_t index) const;
};

// It blocks, so a Store calls it. Refuses a manifest of which it understands no line.
Manifest read_manifests(const FileSystem& files, const Paths& manifests,
                        const ManifestOptions& options);

}  // namespace feedline
