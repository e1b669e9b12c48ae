// The stored form of a pipeline's position. docs/compatibility.md describes it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/fingerprint.h"
#include "dataset/schedule.h"
#include "graph/graph.h"

namespace feedline {

// What a position is a position in.
struct Identity {
  uint64_t graph = 0;
  uint64_t data_set = 0;
  int64_t data_set_size = 0;
};

struct Checkpoint {
  Position position;
  Seeds seeds;
  Identity identity;
};

// Adds a node's operator and arguments to a graph's fingerprint, less what may differ between ranks
// and machines. Stored checkpoints leave out how nodes connect, so only conditional nodes add that.
void add_to_fingerprint(const Node& node, Fingerprint& hash);

// Throws unless the checkpoint was made by a pipeline with this identity.
void check_identity(const Identity& stored, const Identity& own);

std::string checkpoint_to_json(const Checkpoint& checkpoint);
Checkpoint checkpoint_from_json(std::string_view text);

}  // namespace feedline
