// Counting what a listing passes over, for a message.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace feedline {

struct Tally {
  int64_t count = 0;
  std::string first;  // The name of the first one.

  void add(std::string_view name) {
    if (count++ == 0) first = name;
  }
};

// Such as "1 file" or "3 files".
inline std::string counted(int64_t count, std::string_view thing) {
  return std::to_string(count).append(" ").append(thing).append(count == 1 ? "" : "s");
}

}  // namespace feedline
