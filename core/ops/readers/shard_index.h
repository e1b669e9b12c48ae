// The samples of one WebDataset shard, and where their components lie.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "io/names.h"
#include "io/tally.h"
#include "io/tar.h"

namespace feedline {

enum class IfMissing : uint8_t { kEmpty, kSkip, kError };

// The members that a reader wants.
struct Components {
  std::vector<std::string> extensions;  // For each output, its choices with ';' between them.
  bool case_sensitive = true;
  IfMissing if_missing = IfMissing::kEmpty;
};

// Which outputs take a member, by its extension.
class Choices {
 public:
  explicit Choices(const Components& wanted);

  std::span<const size_t> outputs_of(std::string_view extension) const;

 private:
  bool case_sensitive_;
  std::map<std::string, std::vector<size_t>, std::less<>> outputs_;
};

struct MemberName {
  std::string_view key;        // Up to the first dot of the file's own name.
  std::string_view extension;  // After that dot.
};

// Empty for a hidden name, and for one with no dot.
std::optional<MemberName> split_member_name(std::string_view name);

// WebDataset sets names such as __meta__ aside for what describes a shard.
bool is_metadata(std::string_view key);

struct ShardIndex {
  FileVersion version;
  bool is_compressed = false;
  bool lacks_end = false;
  std::optional<Error> damage;  // Why it has no more samples.
  Names keys;                   // Of the samples: their members' names up to the extension.
  std::vector<Extent> extents;  // For each sample, one for each output.

  // For messages.
  std::set<std::string> extensions_seen;  // The first few.
  Tally other_case;  // Members that an output would take, but for the case of their extension.
  Tally links;       // Members that an output would take, but that are links with no content.
  Tally metadata;    // Samples with a name like __meta__ that lack a component.
  Tally incomplete;  // The other samples that lack a component.
  std::set<std::string> lacking;  // The values of `ext` that those lack.
};

// The stream is at its start. Only the headers of a plain shard are read.
ShardIndex index_shard(ByteStream& stream, const Components& wanted);

// Whether the two have the same samples in the same places.
bool same_layout(const ShardIndex& a, const ShardIndex& b);

}  // namespace feedline
