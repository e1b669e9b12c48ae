// The stored form of a pipeline's position. docs/compatibility.md describes it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/fingerprint.h"
#include "dataset/bookmark.h"
#include "dataset/order.h"
#include "dataset/schedule.h"
#include "graph/graph.h"

namespace feedline {

// What a position is a position in.
struct Identity {
  uint64_t graph = 0;
  uint64_t data_set = 0;
  int64_t data_set_size = 0;
};

// What a position in mid-epoch depends on besides the seeds. It is empty for most orders.
struct OrderMark {
  std::string layout = {};
  std::optional<Rank> owner = std::nullopt;
};

// `order` may be null.
OrderMark mark_of(const Order* order);

// Throws unless a position in mid-epoch that was reached in one order means the same in the other.
void check_order(const OrderMark& stored, const OrderMark& own);

struct Checkpoint {
  Position position;
  Seeds seeds;
  Identity identity;
  OrderMark order = {};
  std::vector<Bookmark> bookmarks = {};
};

// Adds a node's operator and arguments to a graph's fingerprint, less what may differ between ranks
// and machines. Stored checkpoints leave out how nodes connect, so only conditional nodes add that.
void add_to_fingerprint(const Node& node, Fingerprint& hash);

std::string checkpoint_to_json(const Checkpoint& checkpoint);
Checkpoint checkpoint_from_json(std::string_view text);

}  // namespace feedline
