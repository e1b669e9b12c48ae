// Counting eager calls of random operators, so that each draws other numbers than the last.
#pragma once

#include <map>
#include <string>

#include "exec/eager/op.h"

namespace feedline {

// Any thread may use it, and a forked child goes on from where its parent was.
class Draws {
 public:
  // How many earlier calls this one must draw differently from. A call with a seed of its own
  // counts only calls with the same arguments, so that no other call changes what it draws.
  int64_t count(const Op& op);

 private:
  int64_t calls_ = 0;
  int64_t latest_ = 0;
  std::map<std::string, int64_t> calls_with_own_seed_;  // By Op::own_seed_key.
};

}  // namespace feedline
